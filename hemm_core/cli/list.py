"""`hemm list`. It imports nothing heavy, not even to draw its table."""

import json
import shutil
import sys
import time
from typing import TYPE_CHECKING, Any, cast

import click

from hemm_core.cli.common import json_option, store_option
from hemm_core.cli.filters import has_words, tasks_with
from hemm_core.registry import HOOKS, LISTED, Hook, registry
from hemm_core.terminal import printable

if TYPE_CHECKING:
    from hemm_core.store.records import Summary

_Rows = list[dict[str, Any]]


@click.command("list")
@click.argument("what", type=click.Choice(LISTED))
@click.argument("words", nargs=-1)
@click.option("--skill", "skills", multiple=True, help="Only tasks with this tag, such as science or more-reasoning.")
@click.option("--medium", type=click.Choice(["image", "video", "audio", "text"]), help="Only tasks on this medium.")
@store_option
@json_option
def command(
    what: str, words: tuple[str, ...], skills: tuple[str, ...], medium: str | None, store: str | None, as_json: bool
) -> None:
    """List what is installed, the stored runs, or the batch jobs.

    With WORDS, list only what has them all in its name, summary or suites.
    """
    if what != "tasks" and (skills or medium):
        raise click.UsageError("--skill and --medium are for `hemm list tasks`.")
    if what in ("runs", "batches"):
        if words:
            raise click.UsageError(f"`hemm list {what}` takes no words.")
        (_list_runs if what == "runs" else _list_batches)(store, as_json)
        return
    if what == "plugins":
        rows = _plugins()
    elif what == "models":
        rows = [row | {"name": f"{row['name']}:NAME"} for row in _entries("backends")] + _entries("presets")
    else:
        rows = _entries(cast(Hook, what))
    rows = [row for row in rows if has_words(words, [row["name"], row["summary"], *row.get("suites", ())])]
    if skills or medium:
        names = tasks_with(skills, medium)
        rows = [row for row in rows if row["name"] in names]
    if as_json:
        click.echo(json.dumps({"format": 1, what: rows}, indent=2))
    elif not rows:
        click.echo(f"No installed {what} match." if words or skills or medium else f"No {what} are installed.")
    else:
        _print([[row["name"], *([row["version"]] if what == "plugins" else []), row["summary"]] for row in rows])
        if suites := sorted({suite for row in rows for suite in row.get("suites", ())}):
            click.echo(f"\nSuites: {', '.join(suites)}")
    for problem in registry().problems():
        click.secho(printable(problem), fg="yellow", err=True)


def _entries(hook: Hook) -> _Rows:
    return [
        {"name": entry.name, "summary": entry.summary, "plugin": registry().owners[hook, entry.name].package}
        | ({"suites": list(entry.suites)} if hook == "tasks" else {})
        for entry in registry().entries(hook).values()
    ]


def _plugins() -> _Rows:
    rows = []
    for plugin in registry().plugins:
        gives: dict[str, list[str]] = {
            hook: [name for name in registry().entries(hook) if registry().owners[hook, name] is plugin]
            for hook in HOOKS
        }
        counted = [f"{len(names)} {hook if len(names) > 1 else hook[:-1]}" for hook, names in gives.items() if names]
        about = {"summary": ", ".join(counted + ["broken"] * bool(plugin.problems)), "problems": plugin.problems}
        rows.append({"name": plugin.package, "version": plugin.version, **about, **gives})
    return rows


def _list_runs(store: str | None, as_json: bool) -> None:
    from hemm_core.analysis.lineup import asking, named_apart
    from hemm_core.store.folder import DATABASE, store_folder
    from hemm_core.store.reader import open_store

    stored = []
    if (store_folder(store) / DATABASE).exists():
        with open_store(store) as opened:
            stored = opened.runs(probed=True)
    runs = named_apart(stored)
    if as_json:
        named = [
            run.to_json() | {"task": shown.task, "name": shown.model} for run, shown in zip(stored, runs, strict=True)
        ]
        click.echo(json.dumps({"format": 1, "runs": named}, indent=2))
    elif not runs:
        click.echo(f"No runs in {store_folder(store)} yet.")
    else:
        rows = [["Run", "Updated (UTC)", "Model", "Task", "Samples", "Scores"]]
        also_named = {run.id: run.labels for run in stored if run.labels[1:]}
        for run in runs:
            scores = [_score(name, summary) for name, summary in run.metrics.items() if summary.value is not None]
            answered, total = run.samples - run.failed - run.cut, run.samples + run.pending
            samples = f"{answered:,} of {total:,}" if run.partial else str(total)
            marks = ", ".join(filter(None, [asking(run), "old data" * run.outdated]))
            task, updated = run.title + f" ({marks})" * bool(marks), run.updated[:16].replace("T", " ")
            names = " = ".join(dict.fromkeys([run.model, *also_named.get(run.id, ())]))
            rows.append([run.id, updated, names, task, samples, ", ".join(scores)])
        _print(rows)


def _list_batches(store: str | None, as_json: bool) -> None:
    """It asks no service, so it needs no key."""
    from hemm_core.store.batch_jobs import batch_jobs
    from hemm_core.store.folder import DATABASE, store_folder
    from hemm_core.store.reader import open_store

    jobs = []
    if (store_folder(store) / DATABASE).exists():
        with open_store(store) as opened:
            jobs = batch_jobs(opened, "requests")
    if as_json:
        click.echo(json.dumps({"format": 1, "batches": [job.to_json() for job in jobs]}, indent=2))
    elif not jobs:
        click.echo(f"No batch jobs in {store_folder(store)} yet.")
    else:
        rows = [["Job", "State", "As of (UTC)", "Replies", "Service's id", "For"]]
        for job in jobs:
            seen = time.strftime("%Y-%m-%d %H:%M", time.gmtime(job.checked or job.created))
            replies = f"{job.finished if job.is_open else job.answered:,} of {job.requests:,}"
            rows.append(
                [job.label, job.state, seen, replies, job.id or "", ": ".join(filter(None, [job.title, job.error]))]
            )
        _print(rows)


def _score(name: str, summary: "Summary") -> str:
    style = ".1%" if summary.rate else ".3f"
    floor = "" if summary.floor is None else f"; {summary.floor:{style}} with the missing wrong"
    marks = f" (partial{floor})" * bool(summary.missing) + " (old version)" * summary.outdated
    return f"{name} {summary.value:{style}}{marks}"


def _print(rows: list[list[str]]) -> None:
    """Align the columns. In a terminal, cut the last one at the edge, if that leaves something of it."""
    widths = [max(len(row[index]) for row in rows) + 2 for index in range(len(rows[0]) - 1)] if rows else []
    room = shutil.get_terminal_size().columns - sum(widths)
    for *firsts, last in rows:
        last = last[: room - 1] + "…" if sys.stdout.isatty() and 20 < room < len(last) else last
        first, *middle = (printable(cell).ljust(width) for cell, width in zip(firsts, widths, strict=True))
        click.echo((click.style(first, bold=True) + "".join(middle) + printable(last)).rstrip())
