"""The entry point: finds the subcommand, and turns errors into messages and exit statuses."""

import importlib
import io
import os
import signal
import sys

import click

from jaxrepro.system.errors import JaxreproError, from_os_error, needs_unix

INTERRUPTED = 130
# Each lives in a module of its name, imported on use so that start-up stays quick.
GROUPS = {
    "Find out what is wrong with your program": {
        "triage": "Start here. Find what goes wrong, where, since when, and a cure.",
        "reduce": "Turn a failing program into a short script with the same bug.",
        "bisect": "Find the release, package and commit at which something changed.",
        "guard": "Report the hazards behind hangs, even in a run that passes.",
    },
    "Try other releases of jax": {
        "run": "Run a program, or the known bugs, on the releases that you name.",
        "time": "Time a program, or the benchmarks, with the cores to itself.",
        "compare": "Say which tests, bugs and timings change between two releases.",
        "check": "Give one verdict as an exit status, for git bisect run.",
    },
    "Look things up": {
        "list": "List the known bugs, or those of one release.",
        "show": "Print a stored run: its stacks, output and settings.",
        "releases": "List the jax releases, or add new ones.",
        "report": "Write the stored results as a web site.",
    },
    "Maintain the collection of known bugs": {
        "new": "Measure a script, and write it as a reproducer.",
        "verify": "Check that each reproducer still fails where it says it does.",
        "watch": "Run everything on new releases, and say what got worse, and why.",
        "keep": "Add your runs of the reproducers to the committed history.",
        "merge": "Add the runs of other stores, such as CI shards, to this one.",
    },
    "Look after this machine": {
        "doctor": "Say what this machine can and cannot do.",
        "envs": "List or prune the cached environments.",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]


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

    def invoke(self, ctx: click.Context) -> object:
        # Imported here, so that --help and --version stay quick and work on any system.
        from jaxrepro.envs.releases.newest import mentioning_a_newer_release

        with mentioning_a_newer_release(lambda text: click.echo(text, err=True)):
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jaxrepro", prog_name="jaxrepro")
def jaxrepro() -> None:
    """Find out why a JAX program hangs, crashes, changes its results or slows down.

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
