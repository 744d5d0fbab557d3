"""For each change between releases: which package it is in, and with a clone its commit."""

from collections.abc import Sequence
from typing import Any

from jaxrepro.bisect.answer import Blame, Change
from jaxrepro.bisect.blame import blame, jax_link
from jaxrepro.bisect.commits import NoCommit, find_commit
from jaxrepro.bisect.failures import runs_on_bad_builds
from jaxrepro.bisect.removal import removal_at
from jaxrepro.culprits.culprit import Culprits, PackageChange
from jaxrepro.culprits.hunt import find_culprits
from jaxrepro.culprits.judge import Judge
from jaxrepro.culprits.mixtures import End, Mixtures
from jaxrepro.environments.spec import moves_with_jax
from jaxrepro.errors import CannotRun
from jaxrepro.releases.checkout import Checkout
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.oracles.failure import ThisFailure
from jaxrepro.search.oracles.number import SideOfStep
from jaxrepro.search.search import Search
from jaxrepro.search.tester import BuildTester
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE


def _indexes_of(search: Search[Any], change: Change) -> list[int]:
    builds = [job.installation for job in search.axis]
    return [builds.index(change.before), builds.index(change.after)]


def tester_at(
    driver: Driver, search: Search[Any], change: Change, confidence: float = DEFAULT_CONFIDENCE
) -> BuildTester:
    oracle: Any = search.oracle
    job = search.axis[_indexes_of(search, change)[0]]
    if isinstance(oracle, ThisFailure):  # from here on, a graver failure is no longer taken up
        oracle = ThisFailure(oracle.followed, oracle.picked)
    if change.levels:
        good, bad = change.levels if change.direction == "broke" else change.levels[::-1]
        return BuildTester(driver, job, SideOfStep(oracle, good, bad), None, confidence)
    return BuildTester(driver, job, oracle, runs_on_bad_builds(search), confidence)


def _culprits_at(tester: BuildTester, search: Search[Any], change: Change) -> Culprits:
    old, new = (
        [r for r in search.records(at) if r["packages"]] for at in _indexes_of(search, change)
    )
    if not (old and new):
        return Culprits(notes=["The other packages were not held fixed: one side never ran."])
    differing = {name for name, _ in old[-1]["packages"].items() ^ new[-1]["packages"].items()}
    if all(map(moves_with_jax, differing)) and old[-1]["python"] == new[-1]["python"]:
        name = "jax" if change.before.version != change.after.version else "jaxlib"
        versions = (build.pins[name] for build in (change.before, change.after))
        return Culprits([PackageChange(name, next(versions), next(versions), change.direction)])
    ends = (End.of(search.axis[at]) for at in _indexes_of(search, change))
    judge = Judge(tester, change.direction)
    return find_culprits(judge, Mixtures(*ends), [*old, *new], between_releases=True)


def name_packages(
    driver: Driver,
    search: Search[Any],
    changes: Sequence[Change],
    confidence: float = DEFAULT_CONFIDENCE,
) -> list[str]:
    """Each release brings the packages of its day, so test each change with those held fixed."""
    notes = []
    for change in changes:
        try:
            found = _culprits_at(tester_at(driver, search, change, confidence), search, change)
        except (OutOfBudget, CannotRun) as why:
            cause = why.cause.removesuffix(".") if isinstance(why, CannotRun) else why
            found = Culprits(notes=[f"The other packages were not held fixed: {cause}."])
        change.packages = found.changes
        change.held = next((each.builds for each in found.changes if each.is_jax), None)
        if names := " and ".join(each.package for each in change.other_packages):
            change.blame = Blame("dependencies", f"with jax held fixed, it follows {names}")
        elif not found.changes:
            change.blame = Blame(None, "it may also be in a package that changed along with jax")
        if change.other_packages or not found.changes:
            notes += [Scrubber().text(f"At {change.after.label}: {note}") for note in found.notes]
    return notes


def look_below(tester: BuildTester, change: Change, clone: Checkout | None = None) -> list[str]:
    """For a change in jax, set its blame and commit. Returns notes on what it could not find."""
    if change.other_packages:
        return []
    try:
        change.removal = removal_at(tester, change) if change.packages else None
        if change.removal:
            change.blame = Blame(
                "jax", f"{change.removal.name} is gone", jax_link(change.before, change.after)
            )
        change.blame = change.blame or blame(tester, change)
        if clone and change.blame.package in ("jax", None):
            find_commit(tester, clone, change, tester.confidence)
    except NoCommit as why:
        return [f"No commit was found for {change.after.label}: {why}."]
    except OutOfBudget as why:
        return [f"The search below {change.after.label} stopped early: {why}."]
    return []
