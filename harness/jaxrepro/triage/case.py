"""Everything that a triage has found so far. The report can be written from it at any moment."""

from dataclasses import dataclass, field
from typing import Literal

from packaging.version import Version

from jaxrepro.bisect.answer import Answer
from jaxrepro.endings import Outcome
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.triage.cures import Trial
from jaxrepro.triage.diagnosis import Diagnosis, Scene
from jaxrepro.triage.known import Match

Step = Literal["where", "rate", "known", "releases", "trials", "module"]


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
    environment_info: str = ""
    was_advancing: bool = False  # when the time ran out, in the first run
    interrupted: bool = False
    log: str = ""  # the output of the run for the archive
    notes: list[str] = field(default_factory=list)

    @property
    def passes(self) -> int:
        return sum(record["outcome"] == Outcome.PASS for record in self.runs)

    @property
    def cures(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.result == "cure"]

    def nearest_good(self) -> tuple[str | None, str | None]:
        """Older and newer than the release that was triaged."""
        if not (self.releases and self.scene and self.scene.jax):
            return None, None
        own = Version(self.scene.jax)
        older, newer = None, None
        for change in self.releases.changes:
            if change.direction == "broke" and Version(change.before.label) < own:
                older = change.before.label
            elif change.direction == "fixed" and Version(change.after.label) > own:
                newer = newer or change.after.label
        return older, newer
