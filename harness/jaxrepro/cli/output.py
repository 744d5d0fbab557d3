"""The flags and habits that every command shares for its output."""

import json
import os
from pathlib import Path

import click

from jaxrepro.run.executors.executor import Event, Notice
from jaxrepro.run.store.files import Store, history_store
from jaxrepro.system import paths
from jaxrepro.system.errors import JaxreproError, UsageError

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print only JSON on stdout, one object a line."
)
results_option = click.option(
    "--results",
    type=click.Path(path_type=Path, readable=False),
    metavar="DIR",
    help="The folder of stored runs.  [default: results/ in a checkout, else your data folder]",
)


def say(message: str) -> None:
    click.echo(message, err=True)


def say_notices(event: Event) -> None:
    """Print the notices among the events, and nothing of single runs."""
    if isinstance(event, Notice):
        say(event.text)


def print_json(data: object) -> None:
    click.echo(json.dumps(data))


def open_store(results: Path | None) -> Store:
    return Store(results.absolute() if results else paths.results_dir(), warn=say)


def open_history(results: Path | None) -> Store:
    store = history_store(results, warn=say)
    if results is None and store.underlay is None:
        say(
            "JAXREPRO_RESULTS names the store, so the reference results are left out. "
            "Unset it to read them."
        )
    return store


def check_writable_file(path: Path) -> None:
    """Fail before the work, not after it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_new = not os.path.lexists(path)
        path.open("a").close()
        if is_new:
            path.unlink()
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.", "Name another file.") from error


def say_why_it_stopped(why: BaseException | None, how_to_go_on: str) -> None:
    if isinstance(why, JaxreproError):
        say(f"jaxrepro: It could not go on. {why}")
    elif why is not None:
        stop = "It was interrupted" if isinstance(why, KeyboardInterrupt) else "Time ran out"
        say(f"{stop}. {how_to_go_on}")
