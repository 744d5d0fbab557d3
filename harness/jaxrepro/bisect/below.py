"""For each change, whether it is jax's or jaxlib's, and with a clone its commit."""

from collections.abc import Sequence
from typing import Any

from jaxrepro.bisect.answer import Change
from jaxrepro.bisect.blame import BuildTester, blame
from jaxrepro.bisect.commits import NoCommit, find_commit
from jaxrepro.bisect.failures import runs_on_bad_builds
from jaxrepro.releases.checkout import Checkout
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.oracles.failure import ThisFailure
from jaxrepro.search.oracles.number import SideOfStep
from jaxrepro.search.search import Search
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE, passes_needed


def look_below(
    driver: Driver,
    search: Search[Any],
    changes: Sequence[Change],
    confidence: float = DEFAULT_CONFIDENCE,
    clone: Checkout | None = None,
) -> list[str]:
    """Sets each change's blame and culprit. Returns notes on what it could not find."""
    notes = []
    oracle: Any = search.oracle
    if isinstance(oracle, ThisFailure):  # from here on, a graver failure is no longer taken up
        oracle = ThisFailure(oracle.followed, oracle.picked)
    for change in changes:
        if change.levels:
            good, bad = change.levels if change.direction == "broke" else change.levels[::-1]
            tester = BuildTester(driver, search.axis[0], SideOfStep(oracle, good, bad), 1)
        else:
            needed = passes_needed(runs_on_bad_builds(search), 1 - confidence)
            tester = BuildTester(driver, search.axis[0], oracle, needed)
        try:
            change.blame = change.blame or blame(tester, change)
            if clone and change.blame.package in ("jax", None):
                find_commit(tester, clone, change, confidence)
        except NoCommit as why:
            notes.append(f"No commit was found for {change.after.label}: {why}.")
        except OutOfBudget as why:
            notes.append(f"The search below {change.after.label} stopped early: {why}.")
    return notes
