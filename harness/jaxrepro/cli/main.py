"""The entry point: finds the subcommand, and turns errors into messages and exit statuses."""

import importlib
import io
import os
import signal
import sys

import click

from jaxrepro.errors import JaxreproError, from_os_error, needs_unix

INTERRUPTED = 130
# Each lives in a module of its name, imported on use so that start-up stays quick.
COMMANDS = {
    "run": "Run reproducers, scripts or a command across releases.",
    "time": "Time the benchmarks, or a script, with the cores to itself.",
    "bisect": "Find the release, package and commit where something changes.",
    "check": "Give one verdict as an exit status, for git bisect and reducers.",
    "triage": "Diagnose a hang or crash, look for a cure, and write a report.",
    "reduce": "Turn a failing program into a short script that shows the same bug.",
    "guard": "Report the hazards behind hangs and crashes, even in a run that passes.",
    "verify": "Check again that each reproducer fails where it says it does.",
    "new": "Measure a script or a triage result, and write it as a reproducer.",
    "watch": "Run the corpus and benchmarks on new releases, and say what got worse.",
    "merge": "Add the runs of other stores, such as CI shards, to this one.",
    "keep": "Add your runs of the corpus to the committed history.",
    "compare": "Say what changes from one release to another.",
    "report": "Write the results as a static site.",
    "show": "Print a stored run: its stacks, output and settings.",
    "list": "List the reproducers, or the known bugs in a release.",
    "releases": "List the jax releases, or add new ones.",
    "envs": "List or prune the cached environments.",
    "doctor": "Say what this machine can and cannot do.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"jaxrepro.cli.{cmd_name}_command").command
        if ctx.resilient_parsing:  # the shell is asking
            importlib.import_module("jaxrepro.cli.completion").add_completion(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jaxrepro", prog_name="jaxrepro")
def jaxrepro() -> None:
    """Run JAX reproducers, or your own script, across jax releases and configurations.

    Exit status: 0 all as expected, 1 something unexpected, 2 wrong usage, 3 jaxrepro's own trouble.
    """


def _fail(error: JaxreproError) -> int:
    click.echo(f"jaxrepro: {error}", err=True)
    return error.exit_status


def _invoke() -> int:
    try:
        status = jaxrepro.main(prog_name="jaxrepro", standalone_mode=False)
        sys.stdout.flush()
        return int(status or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted.", err=True)
        return INTERRUPTED
    except JaxreproError as error:
        return _fail(error)
    except OSError as error:
        # Whatever is still buffered cannot be written either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _fail(from_os_error(error, "go on"))


def main() -> None:
    if sys.platform == "win32" and not {"-h", "--help", "--version"} & set(sys.argv[1:2]):
        sys.exit(_fail(needs_unix()))
    # A scheduler's SIGTERM gets the same orderly end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    sys.exit(_invoke())
