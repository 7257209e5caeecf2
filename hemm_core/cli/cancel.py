"""`hemm cancel`."""

import sys

import click

from hemm_core.api.housekeeping import cancel
from hemm_core.cli.common import json_option, options_option, results_only, store_option
from hemm_core.cli.output import print_json
from hemm_core.options import parse_pairs
from hemm_core.run.results import PARTIAL
from hemm_core.store.batch_jobs import OPEN_STATES
from hemm_core.terminal import printable


@click.command("cancel")
@click.argument("names", nargs=-1, required=True, metavar="JOB…")
@options_option("An option for the job's model, such as api_key.")
@click.option("--forget", "only_forget", is_flag=True, help="Do not tell the service: for a job that it has lost.")
@store_option
@json_option
def command(
    names: tuple[str, ...], options: tuple[str, ...], only_forget: bool, store: str | None, as_json: bool
) -> None:
    """Cancel batch jobs, keep the replies that they have finished, and delete their files at the service.

    A job is named as in `hemm list batches`, or by the start of that; `all` names every open one.
    """
    with results_only():
        jobs = cancel(*names, options=parse_pairs(options), forget=only_forget, store=store)
    if as_json:
        print_json({"format": 1, "batches": jobs})
    else:
        lines = map("{job}: {state}, with {answered:,} of {requests:,} replies kept".format_map, jobs)
        click.echo(printable("\n".join(lines) or "No batch job is open."))
    sys.exit(PARTIAL if any(job["state"] in OPEN_STATES for job in jobs) else 0)
