"""A place at which the two sides differ, and what the runs say of its cause."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from jaxrepro.diagnose.differences.values import Noise, Value, distance, is_apart, noise_in
from jaxrepro.run.record import Record

T = TypeVar("T")
U = TypeVar("U")


class Cause(StrEnum):
    """Each but the first is also the reason that is given for setting a difference aside."""

    SIDE = "the side"
    CHANCE = "it also varies between good runs"
    ROUNDING = "rounding moves it as much"
    LIBRARY = "a library wrote it, and not the program"
    UNDECIDED = "rounding moves it as much, and nothing shows which side is right"
    RARE = "it shows in too few bad runs to rule out chance"


@dataclass(frozen=True)
class Runs(Generic[T]):
    """The runs of a comparison, or one thing of each of them."""

    good: Sequence[T]
    bad: Sequence[T]
    clocked: Sequence[T] = ()  # good runs with another clock, and with more memory in use
    nudged: Sequence[T] = ()  # good runs that round otherwise

    def map(self, function: Callable[[T], U]) -> "Runs[U]":
        kinds = self.good, self.bad, self.clocked, self.nudged
        return Runs(*([function(each) for each in kind] for kind in kinds))

    @property
    def of_the_good_side(self) -> list[T]:
        return [*self.good, *self.clocked, *self.nudged]

    @property
    def all(self) -> list[T]:
        return [*self.good, *self.bad, *self.clocked, *self.nudged]


class Weighed(NamedTuple):
    cause: Cause
    good: Value
    bad: Value  # the first that is apart from it
    noise: Noise  # that which the gap is beyond
    rounding: Noise
    shown_in: tuple[int, ...]  # the bad runs that are apart, by their order
    bad_runs: int
    good_runs: int  # those that bear witness against chance
    is_steady: bool  # those bad runs agree with each other

    def is_sensitive(self, tolerance: float) -> bool:
        """Whether rounding alone may move it past the tolerance."""
        return bool(np.any(self.rounding.reach > tolerance * np.abs(self.good.numbers * 1.0)))

    @property
    def luck(self) -> float:
        """The most that the chance of these runs can be, if both sides draw alike."""
        count, runs = len(self.shown_in), self.good_runs + self.bad_runs
        rate = count / runs
        return float(math.comb(self.bad_runs, count) * rate**count * (1 - rate) ** (runs - count))


def weigh(values: Runs[Value | None], tolerance: float) -> Weighed | None:
    """Say what causes the gap between the bad runs' values and the first good one.

    None if no bad run is apart from the first good one. A run may lack the value.
    """
    good, bads = values.good[0], dict(enumerate(values.bad))
    if good is None or not any(bad and is_apart(good, bad, tolerance) for bad in values.bad):
        return None
    steady = [*values.good[1:], *filter(None, values.clocked)]
    chance, rounding = noise_in(good, steady, by_chance=True), noise_in(good, values.nudged)
    # What varies anyway, as a time does, now and then lands far out.
    outliers = len(bads) // 2 if np.any(chance.reach) else 0
    for cause, noise, witnesses in (
        (Cause.SIDE, chance | rounding, len(values.of_the_good_side)),
        (Cause.ROUNDING, chance, len(steady) + 1),
        (Cause.CHANCE, Noise(), 0),
    ):
        apart = {i: bad for i, bad in bads.items() if bad and is_apart(good, bad, tolerance, noise)}
        if len(apart) > (0 if cause is Cause.CHANCE else outliers):
            first, *others = apart.values()
            is_steady = not any(is_apart(first, each, tolerance, noise) for each in others)
            counts = tuple(apart), len(bads), witnesses
            return Weighed(cause, good, first, noise, rounding, *counts, is_steady)
    raise AssertionError


def could_agree_by_luck(values: Runs[Value | None]) -> bool:
    """Whether it varies on one side, and yet two runs agree, as for a label that is drawn."""
    sides = [[each for each in side if each] for side in (values.good, values.bad)]
    every = [each for side in sides for each in side]
    varies = any(distance(side[0], each) for side in sides for each in side[1:])
    pairs = ((one, other) for at, one in enumerate(every) for other in every[:at])
    return varies and any(not distance(*pair) for pair in pairs)


@dataclass(frozen=True, eq=False)
class Difference:
    weighed: Weighed
    where: str
    shown: tuple[str, str]  # the good side's value and the bad side's
    value_in: Callable[[Record], Value | None]

    @property
    def cause(self) -> Cause:
        return self.weighed.cause

    def with_cause(self, cause: Cause) -> Self:
        return replace(self, weighed=self.weighed._replace(cause=cause))

    @property
    def rate(self) -> tuple[int, int] | None:
        """The bad runs with it and without it. None if all have it."""
        count = len(self.weighed.shown_in)
        return None if count == self.weighed.bad_runs else (count, self.weighed.bad_runs - count)


@dataclass
class Survey:
    differences: list[Difference] = field(default_factory=list)  # the first to look at comes first
    compared: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # files that differ from run to run anyway
    cut_short: list[str] = field(default_factory=list)  # what differs, and could not be compared
    drawn: int = 0  # places that vary, and at which runs can agree by luck
