"""Everything that a triage has found so far. The report can be written from it at any moment."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from packaging.version import Version

from jaxrepro.bisect.answer import Answer
from jaxrepro.endings import Outcome
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.search.axes.workarounds import Reach
from jaxrepro.search.oracles.failure import failure_in
from jaxrepro.triage.cures import Trial
from jaxrepro.triage.diagnosis import Diagnosis, Scene
from jaxrepro.triage.known import Match
from jaxrepro.upgrade.findings import Findings

Step = Literal["symptom", "cause", "side", "where", "rate", "known", "family", "releases", "trials"]


@dataclass
class Case:
    name: str
    source: str | None = None
    job: Job | None = None
    runs: list[Record] = field(default_factory=list)
    failure: Record | None = None
    failures: int = 0  # runs that failed like `failure`
    scene: Scene | None = None
    diagnosis: Diagnosis | None = None
    module: str | None = None  # the one being compiled
    known: list[Match] = field(default_factory=list)
    releases: Answer | None = None
    trials: list[Trial] = field(default_factory=list)
    upgrade: Findings | None = None  # when two sides were compared
    reduced: str | None = None  # a short script that shows the same
    environment_info: str = ""
    was_advancing: bool = False  # when the time ran out, in the first run
    interrupted: bool = False
    log: str = ""  # the output of the run for the archive
    notes: list[str] = field(default_factory=list)

    @property
    def missing_name(self) -> str | None:
        """Of an API that the program uses, and that is not there."""
        failure = self.failure and failure_in(self.failure)
        return (
            failure.missing.name
            if failure and failure.missing and failure.missing.is_sure
            else None
        )

    @property
    def is_another_packages(self) -> bool:
        """Whether what broke it is known, and is not jax."""
        causes = (
            [c for c in self.releases.culprits if c.direction == "broke"] if self.releases else []
        )
        return bool(causes) and not any(cause.is_jax for cause in causes)

    @property
    def passes(self) -> int:
        return sum(record["outcome"] == Outcome.PASS for record in self.runs)

    @property
    def cures(self) -> list[Trial]:
        """The one that changes least comes first."""
        cures = (trial for trial in self.trials if trial.result == "cure")
        return sorted(cures, key=lambda trial: trial.workaround.reach)

    @property
    def intended(self) -> Trial | None:
        """The cure that shows the change to be meant: the default of a jax option was switched."""
        found = self.upgrade
        if (
            not found
            or found.symptom not in ("output", "fail")
            or (found.ruling and found.ruling.right == "good")
        ):
            return None
        old = (
            t for t in self.cures if t.workaround.reach is Reach.OLD_DEFAULT and t.workaround.option
        )
        return next(old, None)

    def nearest_good(self) -> tuple[str | None, str | None]:
        """Older and newer than the release that was triaged."""
        if not (self.releases and self.runs and self.runs[0]["jax"]):
            return None, None
        own = Version(self.runs[0]["jax"])
        older, newer = None, None
        for change in self.releases.changes:
            if change.other_packages:
                continue
            if change.direction == "broke" and Version(change.before.label) < own:
                older = change.before.label
            elif change.direction == "fixed" and Version(change.after.label) > own:
                newer = newer or change.after.label
        return older, newer


Announce = Callable[[Case, Step], None]
