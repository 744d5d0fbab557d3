"""`jaxrepro show`"""

import heapq
import json
from pathlib import Path

import click

from jaxrepro.cli.output import json_option, open_history, print_json, results_option
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.run.details import record_text
from jaxrepro.run.record import Record
from jaxrepro.run.written import kept_files
from jaxrepro.system.errors import UsageError

MIN_ID_PREFIX = 4


def _is_named(record: Record, what: str) -> bool:
    name = Path(what).name
    by_id = len(what) >= MIN_ID_PREFIX and record["id"].startswith(what)
    return by_id or record["repro"] in (name, name.removesuffix(".py"), f"{name}.py")


def _interest(record: Record) -> tuple[str, bool, str]:
    """The latest sweep first, and within it a failure."""
    sweep_began = record.get("sweep", "").partition("@")[2] or record["started"]
    return sweep_began, record["signature"] is not None, record["started"]


@click.command("show")
@click.argument("what", metavar="[ID | TARGET]", required=False)
@click.option("--jax", "spec", metavar="SPEC", help="Only runs on these releases.")
@click.option("--config", metavar="NAME", help="Only runs of this configuration.")
@click.option("--all", "every", is_flag=True, help="Print every run that matches.")
@results_option
@json_option
def command(
    what: str | None,
    spec: str | None,
    config: str | None,
    every: bool,
    results: Path | None,
    as_json: bool,
) -> None:
    """Print a stored run: its verdict, settings, stacks and the end of its output.

    Of the runs that match, it takes the latest sweep's last failure, or else its last run.
    """
    store = open_history(results)
    newest = load_table().releases[-1].version
    releases = VersionRanges.parse(spec.replace("latest", newest)) if spec else None
    found = (
        record
        for record in store.records()
        if (what is None or _is_named(record, what))
        and config in (None, record["config"])
        and (releases is None or (record["jax"] and record["jax"] in releases))
    )
    if every:
        # As text, a record takes a fraction of the memory.
        lines = [line for _, line in sorted((r["started"], json.dumps(r)) for r in found)]
    else:
        lines = [json.dumps(record) for record in heapq.nlargest(1, found, key=_interest)]
    if not lines:
        raise UsageError(
            f"No run in {store.folder} matches.",
            "Make one with `jaxrepro run`, or name another store with --results.",
        )
    for record in map(json.loads, lines):
        folder = kept_files(record) if record.get("wrote") else None
        if as_json:
            print_json(record | ({"kept_in": str(folder)} if folder else {}))
        else:
            has_written = len(record.get("wrote", ())) > len(record.get("deleted", ()))
            kept_in = str(folder or ("the cache no longer" if has_written else ""))
            click.echo(record_text(record, kept_in) + "\n" * every)
