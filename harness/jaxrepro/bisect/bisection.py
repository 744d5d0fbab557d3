"""A whole bisection: over the builds, then for each change to the package and the commit."""

from collections.abc import Callable

from jaxrepro.bisect.answer import Answer, Change
from jaxrepro.bisect.blame import blame
from jaxrepro.bisect.commits import NoCommit, find_commit
from jaxrepro.bisect.failures import FailureBisection
from jaxrepro.bisect.lab import Lab, OutOfBudget, Result
from jaxrepro.bisect.numbers import NumberBisection
from jaxrepro.bisect.readings import Levels
from jaxrepro.bisect.sides import Sides
from jaxrepro.releases.checkout import Checkout
from jaxrepro.releases.table import Build

Bisection = FailureBisection | NumberBisection
OnRun = Callable[[Build, Result], None]


def _sides(
    lab: Lab, bisection: Bisection, change: Change, confidence: float, on_run: OnRun
) -> Sides:
    if isinstance(bisection, FailureBisection):
        assert bisection.search.posterior
        return Sides(
            lab, bisection.read, bisection.search.posterior.runs_to_rule_out(confidence), on_run
        )
    assert change.levels
    good, bad = change.levels if change.direction == "broke" else change.levels[::-1]
    return Sides(lab, Levels(bisection.metric, good, bad).read, 1, on_run, noisy=True)


def bisect(
    lab: Lab,
    bisection: Bisection,
    confidence: float,
    on_run: OnRun,
    *,
    mix: bool = True,
    checkout: Checkout | None = None,
) -> Answer:
    """Out of budget, the answer holds what is known so far."""
    try:
        bisection.run(on_run)
    except OutOfBudget as why:
        answer = bisection.answer("unfinished")
        answer.notes.insert(
            0, f"Stopped early: {why}. The same command with a larger budget goes on."
        )
        return answer
    answer = bisection.answer()
    for change in answer.changes if mix else []:
        sides, edge = _sides(lab, bisection, change, confidence, on_run), change.after.label
        try:
            change.blame = blame(sides, change)
            if checkout and change.blame.package in ("jax", None):
                find_commit(sides, checkout, change, confidence)
        except NoCommit as why:
            answer.notes.append(f"No commit was found for {edge}: {why}.")
        except OutOfBudget as why:
            answer.notes.append(f"The search below {edge} stopped early: {why}.")
    return answer
