"""Flags that several commands share."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

store_option = click.option("--store", metavar="DIR", help="Where runs are kept.  [default: HEMM_STORE, or .hemm]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")
metric_option = click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="A metric to score with: NAME, NAME:KEY=VALUE,… or FILE.py:FUNCTION. Repeatable.",
)
column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=COLUMN",
    help="Say what a column of your data is, as in image=File. Repeatable.",
)
corrections_option = click.option(
    "--corrections",
    type=Path,
    metavar="FILE",
    help="Corrected answers by sample id, as `hemm arena review` saves them.",
)
track_option = click.option(
    "--track", multiple=True, metavar="NAME", help="Log the scores to a tracker, such as mlflow. Repeatable."
)
executor_option = click.option(
    "--executor",
    metavar="NAME",
    help="Where local models and costly metrics run: local, processes or ray.  [default: local]",
)


def options_option(help: str) -> Callable[[Command], Command]:
    return click.option("-o", "--option", "options", multiple=True, metavar="KEY=VALUE", help=help)


def batch_options(command: Command) -> Command:
    batch = click.option("--batch", is_flag=True, help="Ask hosted models in batch jobs: half the price, within a day.")
    no_wait = click.option(
        "--no-wait", is_flag=True, help="With --batch: send the jobs and exit. The same command collects them later."
    )
    return batch(no_wait(command))


def selection_options(command: Command) -> Command:
    """The flags that choose a task's samples and prompt."""
    for option in reversed(
        [
            click.option(
                "--limit", type=click.IntRange(1), metavar="N", help="Use only N samples, chosen at random by --seed."
            ),
            click.option(
                "--seed",
                type=int,
                metavar="N",
                help="The seed for choosing samples, and for models that sample.  [default: 0]",
            ),
            click.option(
                "--language",
                "languages",
                multiple=True,
                metavar="CODE",
                help="Use only the samples in these languages, as in de,fr.",
            ),
            click.option(
                "--data-dir",
                type=Path,
                metavar="DIR",
                help="Read datasets from this folder, which has a subfolder for each.",
            ),
            column_option,
            click.option(
                "--prompt",
                multiple=True,
                metavar="[NAME=]TEXT|@FILE",
                help="A prompt template in place of the task's. With several, each gets its own run.",
            ),
            click.option(
                "--system",
                multiple=True,
                metavar="[NAME=]TEXT|@FILE",
                help="A system prompt. With several, each gets its own run.",
            ),
            click.option(
                "--examples",
                metavar="N[:FILE]",
                help="Put N few-shot examples before each question, from the task or from FILE.",
            ),
            corrections_option,
            click.option("-y", "--yes", is_flag=True, help="Agree to large downloads."),
            click.option("--accept-licences", is_flag=True, help="Accept the licence agreements of the datasets."),
        ]
    ):
        command = option(command)
    return command


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user typed."""
    return {name: value for name, value in flags.items() if value is not None and value is not False and value != ()}


def results_only() -> AbstractContextManager[object]:
    """Send whatever plugins and their libraries print to standard error."""
    return redirect_stdout(sys.stderr)
