"""What got worse in a new release: run it beside the release before, in one sitting."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from jaxrepro.claims.verify import RunJobs
from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import Target
from jaxrepro.errors import Trouble
from jaxrepro.history.compare import BugChange, Comparison, TimingChange, compare
from jaxrepro.history.matrix import Matrix, Row
from jaxrepro.machine import this_machine
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.sweep.plan import TIMING_SAMPLES, plan_jobs
from jaxrepro.sweep.pool import Done


def unseen_releases(history: Matrix, releases: Sequence[Build]) -> list[Build]:
    """Those on which most of the corpus has not run; with no history at all, the newest."""
    rows = [row for row in history.rows if row.target and not row.variant]
    counts = {r.version: sum(r.version in row.cells for row in rows) for r in releases}
    most = max(counts.values())
    seen = [release for release in releases if counts[release.version] > most / 2]
    if not seen:
        return [releases[-1]]
    # A patch of an older series is new too, if it came out after what was seen last.
    last_day, newest = max(release.uploaded for release in seen), Version(seen[-1].version)
    return [
        release
        for release in releases[1:]
        if release not in seen
        and (release.uploaded > last_day or Version(release.version) > newest)
    ]


def worse_bugs(result: Comparison) -> list[BugChange]:
    return [bug for bug in result.bugs if bug.change in ("comes", "differs")]


def worse_timings(result: Comparison) -> list[TimingChange]:
    return [timing for timing in result.timings if timing.ratio > 1 and timing.row.is_timing]


@dataclass
class Sitting:
    """Only its own runs count: old ones may be from another day, or another machine's mood."""

    chosen: Sequence[tuple[Target, Config]]
    releases: Sequence[Build]
    run: RunJobs
    troubles: list[Trouble] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.matrix = Matrix({target.name: target for target, _ in self.chosen}.values())
        self._done: set[str] = set()

    def _take(self, jobs: Sequence[Job]) -> None:
        for event in self.run(sorted(jobs, key=lambda job: job.alone)):
            if isinstance(event, Done):
                self.matrix.add(event.record)
            else:
                self.troubles.append(event.trouble)

    def _jobs(self, target: Target, config: Config, pair: list[Build]) -> list[Job]:
        controls = {cost.control for cost in config.costs}
        places = [r for r in self.releases if r in pair or r.version in controls]
        return plan_jobs([(target, config)], places, Overrides())

    def compare(self, old: Build, new: Build) -> Comparison:
        """Whatever looks worse is run again before it is reported."""
        jobs = [job for pair in self.chosen for job in self._jobs(*pair, [old, new])]
        fresh = [job for job in jobs if job.key not in self._done]
        self._done.update(job.key for job in fresh)
        timings = [job for job in fresh if job.alone]
        self._take(fresh + timings * (TIMING_SAMPLES - 1))

        result = compare(self.matrix, old.version, new.version, this_machine()["id"])
        doubted: list[Row] = [each.row for each in worse_bugs(result)]
        doubted += [each.row for each in worse_timings(result)]
        names = {(row.repro, row.config_name) for row in doubted}
        again = [job for job in jobs if (job.target.name, job.stated.name) in names]
        self._take(again * TIMING_SAMPLES)
        return compare(self.matrix, old.version, new.version, this_machine()["id"])
