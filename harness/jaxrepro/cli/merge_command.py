"""`jaxrepro merge`"""

from pathlib import Path

import click

from jaxrepro.cli.output import json_option, open_store, print_json, results_option, say
from jaxrepro.run.store.files import HISTORY, Store
from jaxrepro.system.errors import UsageError
from jaxrepro.system.terminal import plural


def _stores_in(folder: Path) -> list[Path]:
    """Find stores at any depth, since CI systems unpack each artifact in a folder of its own."""
    holders = {file.parents[2] for file in folder.absolute().rglob("runs/*/*.jsonl")}
    # A store's history is read with it.
    found = sorted(each for each in holders if each.name != HISTORY or each.parent not in holders)
    if not found and not (folder / "runs").is_dir():
        raise UsageError(
            f"There is no store in {folder}.",
            "Name a folder that was given to --results, or one that holds such folders.",
        )
    return found


@click.command("merge")
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@results_option
@json_option
def command(folders: tuple[Path, ...], results: Path | None, as_json: bool) -> int:
    """Add the runs of other stores to this one. A run is never added twice.

    Exits 1 if some lines could not be read; the other stores are left as they are.
    """
    unread: list[str] = []
    sources = [Store(found, unread.append) for folder in folders for found in _stores_in(folder)]
    (store := open_store(results)).check_writable()
    added, had = store.merge(record for source in sources for record in source.records())
    for warning in unread:
        say(warning)
    if as_json:
        print_json({"added": added, "already_there": had})
    else:
        click.echo(f"Added {plural(added, 'run')} to {store.folder}; {had} were there already.")
    return int(bool(unread))
