"""The answer of a search between two environments."""

from collections.abc import Iterable

from packaging.version import Version

from jaxrepro.bisect.answer import Answer, Change
from jaxrepro.culprits.culprit import Direction, PackageChange
from jaxrepro.culprits.hunt import find_culprits
from jaxrepro.culprits.judge import Judge
from jaxrepro.culprits.mixtures import End, Mixtures
from jaxrepro.releases.table import load_table
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.search.tester import BuildTester


def _as_change(
    found: PackageChange, packages: list[PackageChange], confidence: float
) -> list[Change]:
    """jax's own part, as a change between two releases with the older first."""
    releases = {release.version: release for release in load_table().releases}
    if not (
        found.package == "jax" and found.builds and {found.before, found.after} <= releases.keys()
    ):
        return []
    way = 1 if Version(str(found.before)) < Version(str(found.after)) else -1
    old, *gap, new = [releases[str(v)] for v in (found.before, *found.gap, found.after)][::way]
    held = found.builds if way == 1 else found.builds[::-1]
    direction: Direction = "broke" if way == 1 else "fixed"
    return [Change(old, new, direction, confidence, gap, packages=packages, held=held)]


def search_packages(answer: Answer, tester: BuildTester, good: Job, runs: Iterable[Record]) -> None:
    """Fills in the answer. The tester's job is the bad side's."""
    mixtures = Mixtures(End.of(good), End.of(tester.job))
    found = find_culprits(Judge(tester, "broke"), mixtures, runs)
    answer.status, answer.packages = "found" if found.changes else "untestable", found.changes
    answer.notes += map(Scrubber().text, found.notes)
    for each in found.changes:
        answer.changes += _as_change(each, found.changes, tester.confidence)
