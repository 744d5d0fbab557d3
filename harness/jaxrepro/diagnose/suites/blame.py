"""Name the package that brought each group's error, with the others held fixed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from jaxrepro.diagnose.locate.removal import warning_about
from jaxrepro.diagnose.packages.culprit import PackageChange
from jaxrepro.diagnose.packages.hunt import find_culprits
from jaxrepro.diagnose.packages.misfits import suspects_by_fit
from jaxrepro.diagnose.packages.mixtures import Installed, Mixtures
from jaxrepro.diagnose.suites.asking import Answers, with_only
from jaxrepro.diagnose.suites.groups import Group
from jaxrepro.diagnose.suites.results import (
    are_alike,
    frames_of,
    module_of,
    name_lacking,
    passes,
    result_in,
)
from jaxrepro.envs.inventory import Inventory
from jaxrepro.envs.spec import moves_with_jax
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record, TestResult
from jaxrepro.run.requests.sides import is_release
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Oracle, Result
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.tester import Tester
from jaxrepro.system.errors import CannotRun, JaxreproError


@dataclass
class ThisError(Oracle[Reading]):
    test: str
    error: TestResult
    before: TestResult | None  # a test that has broken twice failed on the good side too

    def read(self, candidate: int, result: Result) -> Reading:
        found = None if isinstance(result, JaxreproError) else result_in(result, self.test)
        if are_alike(found, self.error):
            return Reading.BAD
        is_as_before = found is not None and are_alike(found, self.before)
        return Reading.GOOD if passes(found) or is_as_before else Reading.OTHER


@dataclass(frozen=True)
class Blamed:
    culprits: Sequence[PackageChange] = ()
    notes: Sequence[str] = ()
    inventory: Inventory | None = None  # of the bad side
    warning: str | None = None  # that the good side gave, of the name that is now missing

    @property
    def on_jax(self) -> set[str]:
        packages = self.inventory.packages if self.inventory else {}
        return {n for n in packages if self.inventory and "jax" in self.inventory.needs([n])}

    @property
    def pins(self) -> list[str]:
        """The versions to keep so that the error stays away, if jax has no part in it."""
        if any(each.is_jax or each.before is None for each in self.culprits):
            return []
        return [f"{each.package}=={each.before}" for each in self.culprits]


def _suspects(error: TestResult) -> list[str]:
    """Beside a new jax, the library in a traceback is mostly its victim. So jax is tried first."""
    named = [name.partition(".")[0]] if (name := name_lacking(error)) else []
    return list(dict.fromkeys((*named, "jax", *map(module_of, frames_of(error)))))


def _warning(error: TestResult, runs: Collection[Record]) -> str | None:
    words = re.findall(r"\w+", name_lacking(error) or "")
    return warning_about(words[-1], runs) if words else None


@dataclass
class Hunt:
    """The search among the packages that differ between two jobs."""

    mixtures: Mixtures
    job: Job  # the one that runs in each mixture
    runs: list[Record] = field(default_factory=list)  # of the two sides

    @classmethod
    def between(cls, good: Job, bad: Job, job: Job, runs: list[Record]) -> "Hunt":
        return cls(Mixtures(Installed.of(good), Installed.of(bad)), job, runs)

    @property
    def is_only_jax(self) -> bool:
        return bool(self.mixtures.changed) and all(map(moves_with_jax, self.mixtures.changed))

    def first_job(self) -> Job | None:
        """Give the run that most often settles it: the good side, with the bad side's jax."""
        mixtures = self.mixtures
        if self.is_only_jax or mixtures.old.is_rebuilt or mixtures.new.is_rebuilt:
            return None
        return self.job.on(mixtures.build(mixtures.ties.closed({"jax"} & {*mixtures.changed})))

    def blame(self, tester: Tester, error: TestResult) -> Blamed:
        old, new = self.mixtures.old, self.mixtures.new
        are_releases = is_release(old.job.installation) and is_release(new.job.installation)
        if not self.mixtures.changed:
            return Blamed(notes=["The two sides have the same packages."])
        if are_releases and self.is_only_jax:
            name = min(self.mixtures.changed, key=len)
            versions = old.version_of(name), new.version_of(name)
            culprits, notes = [PackageChange(name, *versions, "broke")], []
        else:
            suspects = [*suspects_by_fit(self.runs[-1:]), *_suspects(error)]
            found = find_culprits(
                tester, self.mixtures, self.runs, suspects, between_releases=are_releases
            ).whole()
            # That a package goes along with the one that required it needs no note.
            is_dropped = any(each.dropped_by for each in found.changes)
            culprits, notes = found.changes, [] if is_dropped else found.notes
        return Blamed(culprits, notes, new.inventory, _warning(error, self.runs[:-1]))


def _hunt_for(answers: Answers, groups: Sequence[Group]) -> Hunt:
    """Groups that break in the same place share their runs."""
    first, tests = groups[0], [group.sample[0] for group in groups]
    runs = (
        answers.latest_run(job, test, in_company=first.in_company)
        for job in (first.good, first.bad)
        for test in tests
    )
    job = with_only(first.bad, None if first.in_company else tests)
    return Hunt.between(first.good, first.bad, job, list(filter(None, runs)))


def blame_groups(
    driver: Driver, groups: Sequence[tuple[Answers, Group]]
) -> Iterator[tuple[Group, Blamed]]:
    places = defaultdict[tuple[Answers, str, str, bool], list[Group]](list)
    for answers, group in groups:
        places[answers, group.good.key, group.bad.key, group.in_company].append(group)
    hunts = [(answers, _hunt_for(answers, each), each) for (answers, *_), each in places.items()]
    # The searches go one run at a time, so the run that each begins with is made beforehand.
    firsts = {job.key: job for _, hunt, _ in hunts if (job := hunt.first_job())}
    driver.repeat(list(firsts.values()))
    for answers, hunt, its_groups in hunts:
        for group in its_groups:
            sides = (group.good, group.bad)
            before, after = (
                answers.latest(job, group.sample[0], in_company=group.in_company) for job in sides
            )
            oracle = ThisError(group.sample[0], after or group.error, before)
            try:
                yield group, hunt.blame(Tester(driver, hunt.job, oracle), oracle.error)
            except CannotRun as why:
                yield group, Blamed(notes=[why.cause])
