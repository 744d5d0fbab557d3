"""What is known so far of how the two sides differ."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from jaxrepro.bisect.answer import Blame
from jaxrepro.differences.computations import LineDifference
from jaxrepro.differences.costs import Growth
from jaxrepro.differences.outputs import OutputDifference
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record

MAX_LISTED = 10


class Symptom(StrEnum):
    HANG = auto()
    CRASH = auto()
    FAIL = auto()
    ERROR = auto()
    OUTPUT = auto()
    SLOWDOWN = auto()
    MEMORY = auto()

    @property
    def is_silent(self) -> bool:
        return self in (Symptom.OUTPUT, Symptom.SLOWDOWN, Symptom.MEMORY)


@dataclass(frozen=True)
class Ruling:
    right: Literal["good", "bad"]
    how: str  # the way of running the line in which the other side came round


@dataclass
class Findings:
    good: str
    bad: str
    tolerance: float
    are_releases: bool = True  # or else environments, by the names that the user gave
    good_runs: list[Record] = field(default_factory=list)
    bad_runs: list[Record] = field(default_factory=list)
    symptom: Symptom | None = None
    are_alike: bool = False  # with no symptom either, it could not tell
    compared: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    output: OutputDifference | None = None
    computation: LineDifference | None = None
    ruling: Ruling | None = None
    growth: Growth | None = None  # as narrowly as it is known
    growth_job: Job | None = None  # the bad side's job that measures it
    phase: str | None = None
    function: str | None = None
    is_dispatch: bool = False  # the time is in calling a computation, not in the computation
    site: tuple[str, int] | None = None  # a file and a line of the user's
    replayed: Blame | None = None
    module: str | None = None  # the text of the guilty computation on the bad side
    notes: list[str] = field(default_factory=list)

    @property
    def what_was_compared(self) -> str:
        left_out = f" Not compared: {_listed(self.left_out)}." * bool(self.left_out)
        return (
            f"Compared: {_listed(self.compared)}. Numbers may differ by {self.tolerance:g} of "
            f"their size; --tolerance sets that.{left_out}"
        )


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > MAX_LISTED:
        names[MAX_LISTED - 3 : -2] = [f"{len(names) - MAX_LISTED + 1} more files"]
    return ", ".join(names)
