"""`jaxrepro compare`"""

from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.output import open_history, print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    mention_shell_variables,
    named_targets,
    running_options,
)
from jaxrepro.corpus.facts import OPT_IN_TAGS
from jaxrepro.errors import Trouble, UsageError
from jaxrepro.history.compare import Comparison, compare
from jaxrepro.history.load import load_matrix
from jaxrepro.machine import this_machine
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import load_table
from jaxrepro.reports.comparison import comparison_objects, print_comparison, print_means_and_doubts
from jaxrepro.reports.progress import RunLog
from jaxrepro.reports.terminal import console
from jaxrepro.upgrade.timings import DEFAULT_MAX_TIME_S
from jaxrepro.workflows.measure import MeasureRequest, measure


def _stored(old: str, new: str, machine: str | None, results: Path | None) -> Comparison:
    matrix = load_matrix(store := open_history(results))
    if machine and machine not in matrix.machines:
        known = ", ".join(matrix.machines) or "none"
        raise UsageError(f"No stored run is from machine {machine!r}.", f"Machines: {known}.")
    result = compare(matrix, old, new, machine or this_machine()["id"])
    if not result.outcomes_compared:
        raise UsageError(
            f"{store.folder} holds nothing that ran on both {old} and {new}.",
            f"Run `jaxrepro run --jax {old},{new}`, or add --measure for timings.",
        )
    return result


@click.command("compare", cls=RunsSomething)
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.argument("names", metavar="[TARGET]... [-- ARGS]", nargs=-1)
@click.option("--machine", metavar="ID", help="Prefer this machine's runs.  [default: this one]")
@click.option("--measure", "measures", is_flag=True, help="Time both now. The flags below need it.")
@click.option("--config", "configs", multiple=True, metavar="NAME", help="Only this configuration.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only what has this tag.")
@click.option("--include", multiple=True, type=click.Choice(OPT_IN_TAGS), help="These as well.")
@click.option(
    "--max-time",
    type=float,
    default=DEFAULT_MAX_TIME_S,
    show_default=True,
    metavar="SECONDS",
    help="After this, spend no more pairs on what is in doubt.",
)
@running_options
def command(
    first: str,
    second: str,
    names: tuple[str, ...],
    shell_command: str | None,
    machine: str | None,
    measures: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Say what changes from jax A to jax B.

    By the stored runs, it lists bugs that come, bugs that go, and timings that move beyond their
    noise. With A and B the same, it compares that release's last two sweeps.

    With --measure, it times both now, in turns: the timing suite, or each TARGET.
    """
    old, new = (find_release(load_table(), name) for name in (first, second))
    request = MeasureRequest(ends=(old, new), targets=named_targets(names, shell_command), **flags)
    is_plain = request == MeasureRequest(ends=(old, new), targets=[], results=request.results)
    if machine if measures else not is_plain:
        raise UsageError(
            "A script and the flags for running need --measure, and --machine excludes it.",
            "Either time both now with --measure, or read the stored runs without it.",
        )
    if measures:
        mention_shell_variables(request.targets)
        result = measure(request, RunLog(judged=False))
    else:
        result = _stored(old.version, new.version, machine, request.results)
    if as_json:
        for change in comparison_objects(result):
            print_json(change)
        print_means_and_doubts(console(stderr=True), result)
    else:
        print_comparison(console(), result, old.version, new.version)
    for trouble in dict.fromkeys(map(str, result.troubles)):
        say(f"jaxrepro: some runs did not happen. {trouble}")
    return Trouble.exit_status if result.troubles else 0
