"""The `hemm` command. It imports a subcommand only when that one is used."""

import atexit
import gc
import importlib
import io
import sys
from typing import Any, cast

import click

from hemm_core.errors import InputError
from hemm_core.registry import registry
from hemm_core.terminal import printable

_COMMANDS = {
    "run": "Evaluate models on tasks.",
    "score": "Score predictions made elsewhere, or a stored run again.",
    "show": "Describe a run, a task or a preset.",
    "compare": "Say which run or model is better, and how sure that is.",
    "list": "List plugins, tasks, models, metrics, probes or runs.",
    "check": "Load every sample of a task, without calling a model.",
    "export": "Write a run's samples as JSON Lines.",
    "remove": "Remove runs.",
    "prune": "Delete what no run uses, and give its space back.",
    "plugin": "Start a plugin of your own.",
}


class _Hemm(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *registry().entries("commands")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command = importlib.import_module(f"hemm_core.cli.{cmd_name}").command
        elif cmd_name in registry().entries("commands"):
            command = registry().load("commands", cmd_name)
        elif ctx.resilient_parsing:
            return None
        else:
            raise registry().unknown("commands", cmd_name, self.list_commands(ctx))
        return cast(click.Command, command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        added = [(entry.name, entry.summary) for entry in registry().entries("commands").values()]
        with formatter.section("Commands"):
            formatter.write_dl([*_COMMANDS.items(), *added])

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(20_000)  # imports and reading samples make many objects, and little garbage
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2)
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted. Finished work is kept; the same command goes on from here.", err=True)
            sys.exit(130)


@click.group("hemm", cls=_Hemm, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="hemm-core")
def main() -> None:
    """How good is a multimodal model, at what, and how sure are we?

    Try: hemm run -m constant:yes -t starter
    """
    atexit.register(gc.freeze)  # collecting a large library's classes at exit takes a quarter of a second
