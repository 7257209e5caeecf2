"""`hemm diagnose` and `hemm audit`. Each imports what it needs when it runs."""

import json
import sys
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from hemm_core import InputError, Store, Table, named_apart, open_store, print_table, warn
from hemm_plugin_diagnose.saved import save_suspects, save_tables

_store = click.option("--store", metavar="DIR", help="Where runs are kept.  [default: HEMM_STORE, or .hemm]")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")
_top = click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Rows of each list of samples."
)


@click.command("diagnose")
@click.argument("names", nargs=-1, required=True, metavar="RUN...")
@click.option("--metric", metavar="NAME", help="The score to examine.  [default: the run's first]")
@click.option("--embed", metavar="MODEL", help="Also try clusters of pictures, by this model's embeddings.")
@click.option("-o", "--option", "options", multiple=True, metavar="KEY=VALUE", help="For that model. Repeatable.")
@click.option("--ignore", multiple=True, metavar="TAG", help="Do not try this tag, such as a verdict. Repeatable.")
@_top
@_store
@_json
def diagnose(
    names: tuple[str, ...],
    metric: str | None,
    embed: str | None,
    options: tuple[str, ...],
    ignore: tuple[str, ...],
    top: int,
    store: str | None,
    as_json: bool,
) -> None:
    """Find groups of samples on which a model is much worse, beyond chance.

    With two runs of the same samples, find where they differ, and list the samples that flipped. The findings are
    kept for `hemm show` and the report.
    """
    from hemm_plugin_diagnose.slices import output
    from hemm_plugin_diagnose.slices.clusters import Embedder
    from hemm_plugin_diagnose.slices.diagnosis import diagnose_runs

    if options and not embed:
        raise click.UsageError("-o sets an option of the model after --embed, and there is none.")
    with open_store(store) as opened, redirect_stdout(sys.stderr):
        runs = named_apart(list({run.id: run for run in map(opened.run, names)}.values()))
        embedder = Embedder(embed, options, opened.folder) if embed else None
        diagnoses, tables = diagnose_runs(opened, runs, metric, ignore, embedder), []
        for diagnosis in diagnoses:
            tables += (its_tables := output.tables(diagnosis))
            save_tables(opened, "diagnose", [side.run for side in diagnosis.sides], its_tables)
    _print(output.to_json(diagnoses) if as_json else None, tables, top)


@click.command("audit")
@click.argument("names", nargs=-1, required=True, metavar="TASK|RUN...")
@click.option("--against", metavar="DATA", help="A training set: a data file, a task, or a folder of pictures.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Audit a seeded draw of N of a task's samples.")
@click.option("--data-dir", type=Path, metavar="DIR", help="Holds one folder for each dataset.")
@click.option("-y", "--yes", is_flag=True, help="Agree to large downloads.")
@click.option("--accept-licences", is_flag=True, help="Accept the licence agreements of the datasets.")
@_top
@_store
@_json
def audit(
    names: tuple[str, ...],
    against: str | None,
    limit: int | None,
    top: int,
    store: str | None,
    as_json: bool,
    **loading: Any,
) -> None:
    """Examine a test set for wrong references, duplicates, overlap with a training set, and ways to guess.

    Name runs, or a task to use all of its stored runs. No model is called. The findings are kept for `hemm show`, the
    report and `hemm arena review`.
    """
    from hemm_plugin_diagnose.audit import output, subjects

    with ExitStack() as stack, redirect_stdout(sys.stderr):
        run_names = list(filter(subjects.is_run_name, names))
        if limit and run_names:
            raise click.UsageError("--limit draws from a task. A run's samples are drawn already.")
        opened: Store | None = None
        with suppress(*[] if run_names else [InputError]):  # a task can be audited before any run
            opened = stack.enter_context(open_store(store))
        if store and not opened:
            warn(f"No store could be opened in {store}, so no runs are used.")
        test_sets = subjects.of_runs(opened, list(map(opened.run, run_names))) if opened else []
        for name in dict.fromkeys(name for name in names if name not in run_names):
            try:
                test_sets += subjects.of_tasks(opened, name, stack, limit=limit, **loading)
            except InputError:
                if opened and any(name in run.labels for run in opened.runs()):
                    opened.run(name)  # which says what runs that model has
                raise
        training = subjects.training_set(against, stack, **loading) if against else None
        audits, tables = [output.audit_of(subject, opened, training) for subject in test_sets], []
        for findings, subject in zip(audits, test_sets, strict=True):
            tables += (its_tables := output.tables(findings, subject))
            if opened:
                save_tables(opened, "audit", subject.runs, its_tables)
                save_suspects(opened, subject.runs, findings["suspects"])
    _print(output.to_json(audits) if as_json else None, tables, top)


def _print(as_json: dict[str, Any] | None, tables: Iterable[Table], top: int) -> None:
    if as_json:
        click.echo(json.dumps(as_json, indent=2))
        return
    for table in tables:
        if table.of_samples and len(table.rows) > top:
            note = f"The first {top:,} of {len(table.rows):,}. --top N or --json gives more. {table.note}"
            table = replace(table, rows=table.rows[:top], note=note.strip())
        print_table(table)
