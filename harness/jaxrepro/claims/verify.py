"""Run what the checks want, round by round, until each has a finding."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from jaxrepro.claims.checks import Check, Finding, State, Wanted
from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import Target
from jaxrepro.errors import Trouble
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.runner.record import Record
from jaxrepro.sweep.pool import Done, NotRun

RunJobs = Callable[[Sequence[Job]], Iterable[Done | NotRun]]


def _slot(config: Config, release: object) -> tuple[str, str | None]:
    return config.name, release.version if isinstance(release, Build) else None


def _is_about_the_bug(check: Check) -> bool:
    return bool(check.config.expectations(check.jax) or check.config.costs_on(check.jax))


@dataclass
class Verification:
    """The checks of one script, and the runs that they share."""

    target: Target
    checks: list[Check]
    findings: dict[int, Finding] = field(default_factory=dict)
    trouble: Trouble | None = None
    runs: dict[tuple[str, str | None], list[Record]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def runs_of(self, config: Config, release: Build | None) -> list[Record]:
        return self.runs[_slot(config, release)]

    def next_jobs(self, overrides: Overrides) -> list[Job]:
        wanted: list[Wanted] = []
        for index, check in enumerate(self.checks):
            if index not in self.findings:
                answer = check.assess(self.runs_of)
                if isinstance(answer, Finding):
                    self.findings[index] = answer
                else:
                    wanted += answer
        jobs = {}
        for config, release, total, alone in [] if self.trouble else wanted:
            have = sum(run["alone"] or not alone for run in self.runs_of(config, release))
            for number in range(have, total):
                job = Job(self.target, release, config, overrides, alone)
                jobs[_slot(config, release), alone, number] = job
        return [jobs[key] for key in sorted(jobs, key=lambda key: key[2])]

    @property
    def lacks_a_control(self) -> bool:
        findings = self.findings.values()
        complete = not self.trouble and all(finding.state == "holds" for finding in findings)
        states_a_failure = any(check.config.expect for check in self.checks)
        return complete and states_a_failure and not any(each.is_control for each in findings)

    @property
    def state(self) -> State:
        states = {finding.state for finding in self.findings.values()}
        if "stale" in states or self.lacks_a_control:
            return "stale"
        if self.trouble or "holds" not in states:
            return "untested"
        of_the_bug = {
            finding.state
            for index, finding in self.findings.items()
            if _is_about_the_bug(self.checks[index])
        }
        return "untested" if of_the_bug == {"untested"} else "holds"


def _order(job: Job) -> tuple[bool, str]:
    """Release by release, so that a small cache builds each environment once.

    Timings go last, since each makes all other jobs wait, and keep their alternation.
    """
    return job.alone, "" if job.alone else job.environment.name


def verify(verifications: Sequence[Verification], overrides: Overrides, run: RunJobs) -> None:
    by_path = {each.target.path: each for each in verifications}
    while jobs := [job for each in verifications for job in each.next_jobs(overrides)]:
        for event in run(sorted(jobs, key=_order)):
            verification = by_path[event.job.target.path]
            if isinstance(event, Done):
                verification.runs[_slot(event.job.stated, event.job.installation)].append(
                    event.record
                )
            else:
                verification.trouble = event.trouble
