"""`hemm show`. What is slow to import is imported in the functions, so that Tab and --help are quick."""

import re
from contextlib import suppress

import click

from hemm_core.cli.common import json_option, store_option
from hemm_core.cli.output import print_facts, print_json, print_table
from hemm_core.errors import InputError
from hemm_core.registry import registry
from hemm_core.table import Table


@click.command("show")
@click.argument("name", metavar="RUN|TASK|PRESET")
@click.option("--by", "tags", multiple=True, metavar="TAG", help="Break a run's scores down by this tag. Repeatable.")
@click.option(
    "--worst",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="How many of the worst samples to show.",
)
@click.option("--recipe", "as_recipe", is_flag=True, help="Print a run file that repeats the run.")
@store_option
@json_option
def command(name: str, tags: tuple[str, ...], worst: int, as_recipe: bool, store: str | None, as_json: bool) -> None:
    """Describe a task, a suite or a preset; or a run, with its provenance, scores by tag and worst samples.

    A run is named by its id, the start of that, or `last`.
    """
    from hemm_core.api.recipes import recipe
    from hemm_core.cli.show_run import show_run
    from hemm_core.models.resolve import read_preset
    from hemm_core.store.reader import open_store

    if as_recipe and as_json:
        raise click.UsageError("Use only one of --recipe and --json.")
    if as_recipe:
        click.echo(recipe(name, store=store), nl=False)
    elif name in registry().entries("presets"):
        preset = read_preset(name)
        if as_json:
            print_json({"format": 1, "preset": preset.model_dump()})
        else:
            print_facts(
                f"{name}: {preset.summary}", preset.model_dump(exclude={"name", "summary", "about"}) | preset.about
            )
    elif name not in registry().entries("tasks") and _is_stored_name(name, store):
        with open_store(store) as opened:
            show_run(opened, opened.run(name), tags, worst, as_json)
    else:
        _show_tasks(name, as_json)


def _is_stored_name(name: str, store: str | None) -> bool:
    """Whether it is meant for a run. A model's name is too, and the store then says which runs that has."""
    from hemm_core.store.reader import open_store
    from hemm_core.tasks.task import resolve_tasks

    if re.fullmatch(r"last|[0-9a-fA-F]+", name):
        return True
    with suppress(InputError):
        resolve_tasks(name)
        return False
    with suppress(InputError), open_store(store) as opened:
        return any(name in run.labels for run in opened.runs())
    return False


def _show_tasks(name: str, as_json: bool) -> None:
    from hemm_core.run.downloads import describe
    from hemm_core.samples.kinds import resolve_kind
    from hemm_core.samples.selection import Selection
    from hemm_core.tasks.task import resolve_tasks

    tasks = [task.definition for task in resolve_tasks(name)]
    downloads = [describe(task, Selection()) for task in resolve_tasks(name)]
    if as_json:
        print_json({"format": 1, "tasks": [task.model_dump() for task in tasks], "downloads": downloads})
    elif len(tasks) > 1:
        rows = [
            [task.name, task.summary, ", ".join(task.metrics), about["size"]]
            for task, about in zip(tasks, downloads, strict=True)
        ]
        print_table(Table(f"Suite {name}", ["Task", "Summary", "Metrics", "Size"], rows))
    else:
        (task,) = tasks
        facts = task.model_dump(include={"kind", "suites", "dataset", "metrics", "choices", "max_tokens", "tags"})
        prompt = task.prompt or resolve_kind(task.kind).default_prompt
        asking = {"system", "examples", "turns", "repeats", "combine", "circular", "group_by"}
        facts |= task.model_dump(include=asking, exclude_defaults=True)
        facts |= {"prompt": prompt, "loader": task.data.get("loader"), "average over": task.average_over}
        facts |= {key: downloads[0][key] for key in ("source", "size", "cached")}
        print_facts(": ".join(filter(None, [task.name, task.summary])), facts | task.about)
