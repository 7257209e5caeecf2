"""`hemm run`. What is slow to import is imported in the functions, so that Tab and --help are quick."""

import sys
from pathlib import Path
from typing import Any

import click

from hemm_core.cli.common import (
    batch_options,
    executor_option,
    given,
    json_option,
    metric_option,
    options_option,
    results_only,
    selection_options,
    store_option,
    track_option,
)
from hemm_core.cli.output import print_json, warn


@click.command("run")
@click.argument("file", required=False, type=Path)
@click.option(
    "-m", "--model", "models", multiple=True, metavar="MODEL", help="A model, as BACKEND:NAME or a preset. Repeatable."
)
@click.option(
    "-t",
    "--task",
    "tasks",
    multiple=True,
    metavar="TASK",
    help="A task, suite, task file, data file or folder. Repeatable.",
)
@options_option("An option for the models, as in max_tokens=64. Repeatable.")
@metric_option
@selection_options
@click.option("--repeats", type=click.IntRange(1), metavar="N", help="Ask each sample N times.")
@click.option(
    "--combine",
    type=click.Choice(["mean", "majority", "any", "all"]),
    help="How a sample's repeats become one score.  [default: mean]",
)
@click.option("--circular", is_flag=True, help="Ask every rotation of the choices; all must be right.")
@click.option(
    "--shard", metavar="K/N", help="Do only the Kth of N parts, as in 1/4. The same command without it does the rest."
)
@click.option(
    "--probe",
    "probes",
    multiple=True,
    metavar="NAME",
    help="Also run with the inputs changed by this probe, such as blind. Repeatable.",
)
@click.option("--until-decided", is_flag=True, help="With two models: stop once one is better, or they are alike.")
@click.option(
    "--margin",
    type=float,
    metavar="X",
    help="With --until-decided: the gap below which two models are alike.  [default: 0.02]",
)
@click.option("--half-width", type=float, metavar="X", help="With one model: stop once its score is known to ±X.")
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    metavar="N",
    help="The most calls to a hosted model at a time.  [default: 16]",
)
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    metavar="N",
    help="The most requests in a local model's batch.  [default: 16]",
)
@executor_option
@batch_options
@click.option("--max-cost", type=float, metavar="AMOUNT", help="Stop when new calls have cost this much.")
@click.option("--max-tokens-total", type=click.IntRange(1), metavar="N", help="Stop when new calls have used N tokens.")
@click.option("--refresh", is_flag=True, help="Ask again, in a new run. The earlier run keeps its responses.")
@click.option("--dry-run", "dry", is_flag=True, help="Show the first prompts, and forecast the bill. Ask nothing.")
@track_option
@store_option
@json_option
def command(
    file: Path | None, options: tuple[str, ...], store: str | None, as_json: bool, yes: bool, dry: bool, **flags: Any
) -> None:
    """Evaluate each model on each task. The same command again resumes, and never pays for a response twice.

    FILE is a YAML run file that holds the models and tasks; flags replace what it says.

    \b
    hemm run -m hf:HuggingFaceTB/SmolVLM-256M-Instruct -t starter
    hemm run -m openai:NAME -o base_url=http://localhost:8000/v1 -t my.csv --limit 100
    """
    from hemm_core.api.evaluate import carry_out, rehearse
    from hemm_core.cli.forecasts import print_forecasts
    from hemm_core.cli.scores import finish
    from hemm_core.options import check, parse_pairs
    from hemm_core.progress import Progress
    from hemm_core.run.request import RunRequest
    from hemm_core.store.folder import store_folder

    flags = given(flags) | {"options": parse_pairs(options)}
    request = RunRequest.from_file(file, flags) if file else check(RunRequest, flags, "hemm run")
    folder, progress = store_folder(store), Progress(yes=yes)
    if not dry:
        with results_only():
            results = carry_out(request, folder, progress)
        finish(results, as_json, progress.said)
    with results_only():
        results = rehearse(request, folder, progress)
    if as_json:
        problems = {"problems": results.problems, "downloads": results.downloads}
        print_json({"format": 1, "results": results.forecasts, **problems})
    else:
        print_forecasts(results.forecasts)
    if results.downloads:
        warn("Nothing was downloaded. `hemm check` fetches the data, and --dry-run can then count the calls.")
    sys.exit(results.exit_code)
