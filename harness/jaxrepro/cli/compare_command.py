"""`jaxrepro compare`"""

from pathlib import Path

import click

from jaxrepro.cli.output import json_option, open_history, print_json, results_option
from jaxrepro.errors import UsageError
from jaxrepro.history.compare import compare
from jaxrepro.history.load import load_matrix
from jaxrepro.machine import this_machine
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import load_table
from jaxrepro.reports.comparison import comparison_objects, print_comparison
from jaxrepro.reports.terminal import console


@click.command("compare")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option("--machine", metavar="ID", help="Prefer this machine's runs.  [default: this one]")
@results_option
@json_option
def command(
    first: str, second: str, machine: str | None, results: Path | None, as_json: bool
) -> None:
    """Say what changes from jax A to jax B, by the stored runs. Nothing is run.

    It lists bugs that come, bugs that go, and timings that move beyond their noise. With A and B
    the same, it compares that release's last two sweeps.
    """
    table, store = load_table(), open_history(results)
    old, new = (find_release(table, name).version for name in (first, second))
    matrix = load_matrix(store)
    if machine and machine not in matrix.machines:
        known = ", ".join(matrix.machines) or "none"
        raise UsageError(f"No stored run is from machine {machine!r}.", f"Machines: {known}.")
    result = compare(matrix, old, new, machine or this_machine()["id"])
    if not result.outcomes_compared:
        raise UsageError(
            f"{store.folder} holds nothing that ran on both {old} and {new}.",
            f"Run `jaxrepro run --jax {old},{new}`, and `jaxrepro time` likewise for timings.",
        )
    if as_json:
        for change in comparison_objects(result):
            print_json(change)
    else:
        print_comparison(console(), result, old, new)
