"""What a bisection found, at any moment of it."""

from dataclasses import dataclass, field
from typing import Literal

from jaxrepro.releases.table import Build
from jaxrepro.runner.record import Record

Status = Literal[
    "searching", "found", "never_fails", "always_fails", "no_change", "untestable", "unfinished"
]
State = Literal["good", "bad", "other", "not run"]


@dataclass(frozen=True)
class Row:
    build: Build
    state: State  # what was seen; for a number, which side of the steps it is on
    evidence: str
    counts_as_bad: bool  # also by inference, for a build between bad ones


@dataclass
class Blame:
    package: Literal["jax", "jaxlib", "dependencies"] | None
    why: str
    link: str | None = None


@dataclass
class Culprit:
    commits: list[str]  # more than one when some of them could not be tested
    subject: str
    confidence: float
    searched: int


@dataclass
class Change:
    before: Build
    after: Build
    direction: Literal["broke", "fixed"]
    confidence: float
    gap: list[Build]  # between the two, and neither good nor bad
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    levels: tuple[float, float] | None = None
    blame: Blame | None = None
    culprit: Culprit | None = None


@dataclass
class Answer:
    status: Status
    rows: list[Row]
    changes: list[Change] = field(default_factory=list)
    signature: str | None = None
    example: Record | None = None  # a run that shows the failure
    failure_rate: float | None = None
    metric: str | None = None
    other_failures: dict[str, list[str]] = field(default_factory=dict)  # signature -> builds
    notes: list[str] = field(default_factory=list)

    def labels(self, state: State) -> list[str]:
        return [row.build.label for row in self.rows if row.state == state]


def requirement(answer: Answer, package: str) -> str | None:
    """Avoids the bad builds, and those in a gap. It says nothing of builds outside the range."""
    in_a_gap = {build.label for change in answer.changes for build in change.gap}
    # One that cannot be tested is no place to send anybody, but no reason for a rule either.
    rows = [
        row
        for row in answer.rows
        if row.state != "other" or row.counts_as_bad or row.build.label in in_a_gap
    ]
    avoid = [row.counts_as_bad or row.build.label in in_a_gap for row in rows]
    if not answer.changes or all(avoid) or not any(avoid):
        return None
    first, last = avoid.index(False), len(avoid) - 1 - avoid[::-1].index(False)
    labels = [row.build.label for row in rows]
    rules = [f">={labels[first]}"] if first else []
    rules += [f"!={labels[index]}" for index in range(first, last) if avoid[index]]
    rules += [f"<{labels[last + 1]}"] if last + 1 < len(rows) else []
    return package + ",".join(rules)
