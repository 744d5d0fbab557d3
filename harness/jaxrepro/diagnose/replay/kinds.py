"""Replay a module for its results, for its cost, or for how it ends."""

import math
import re
from dataclasses import dataclass
from typing import Any

from jaxrepro.diagnose.comparing.place import Place
from jaxrepro.diagnose.differences.computations import (
    Call,
    Computations,
    LineDifference,
    first_to_differ,
)
from jaxrepro.diagnose.differences.costs import FLOORS, LEAST_RATIO, Growth
from jaxrepro.diagnose.differences.values import is_apart, is_like
from jaxrepro.diagnose.replay.replayer import CannotDecide, Reader, Replayed, Replayer
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import Record
from jaxrepro.run.verdict.signature import message_shape
from jaxrepro.search.strategies.base import Reading


@dataclass(frozen=True)
class ByResults(Replayer):
    difference: LineDifference

    def pick(self, good: Computations, bad: Computations) -> tuple[Call | None, Call | None]:
        ours, theirs = (side.visits.get(self.difference.visit) for side in (good, bad))
        if not (ours and theirs):
            return None, None
        return first_to_differ(ours, theirs, self.sides.tolerance)

    def reader(self, good: Replayed, bad: Replayed) -> Reader:
        limits = self.sides.tolerance, self.difference.weighed.noise
        pairs = enumerate(zip(good.results, bad.results, strict=False))
        index = next((index for index, pair in pairs if is_apart(*pair, *limits)), None)
        if index is None or len(good.results) != len(bad.results):
            raise CannotDecide("the module alone does not show the difference")

        def read(run: Replayed) -> Reading:
            if not run.results:
                return Reading.OTHER
            value, right, wrong = (each.results[index] for each in (run, good, bad))
            if not is_apart(right, value, *limits):
                return Reading.GOOD
            return Reading.BAD if is_like(value, wrong, right) else Reading.OTHER

        return read


@dataclass(frozen=True)
class ByCost(Replayer):
    growth: Growth
    place: Place

    def pick(self, good: Computations, bad: Computations) -> tuple[Call | None, Call | None]:
        site = self.place.site
        every = [each for each in (*bad.calls, *bad.compiled) if each.visit.stack]
        named = [each for each in every if each.name == self.place.function]
        there = [each for each in every if site and each.visit.stack[-1][1] == site[1]]
        call = max(named or there, key=lambda each: len(each.module_text() or ""), default=None)
        return good.counterpart(call) if call else None, call

    def task(self, call: Call) -> dict[str, Any]:
        inputs = None if self.place.phase == "compile" else call.inputs
        return {"inputs": inputs, "is_timed": self.growth.part.unit != "mb"}

    def reader(self, good: Replayed, bad: Replayed) -> Reader:
        unit, floor = ("mb", FLOORS["mb"]) if self.growth.part.unit == "mb" else ("s", 1e-9)
        metric = f"{self.place.phase}_{unit}"

        def cost(run: Replayed) -> float:
            metrics = run.record["metrics"]
            return max(metrics[metric], floor) if metric in metrics else math.nan

        low, high = cost(good), cost(bad)
        if not high / low >= max(math.sqrt(self.growth.ratio.value), LEAST_RATIO):
            raise CannotDecide("the module alone does not show the cost")

        def read(run: Replayed) -> Reading:
            share = math.log(cost(run) / low) / math.log(high / low)
            return (
                Reading.GOOD if share < 1 / 3 else Reading.BAD if share > 2 / 3 else Reading.OTHER
            )

        return read


def _ending(record: Record) -> tuple[Outcome, str]:
    is_error = record["outcome"] is Outcome.ERROR
    return record["outcome"], message_shape(record["message"]) if is_error else ""


@dataclass(frozen=True)
class ByEnding(Replayer):
    failure: Record

    def pick(self, good: Computations, bad: Computations) -> tuple[Call | None, Call | None]:
        return good.counterpart(bad.unfinished) if bad.unfinished else None, bad.unfinished

    def reader(self, good: Replayed, bad: Replayed) -> Reader:
        readings = {(Outcome.PASS, ""): Reading.GOOD, _ending(self.failure): Reading.BAD}
        return lambda run: readings.get(_ending(run.record), Reading.OTHER)

    def check_alone(self, *calls: Call) -> None:
        super().check_alone(*calls)
        kernels = {
            frozenset(re.findall(r"custom_call @(\w+)", c.module_text() or "")) for c in calls
        }
        if self.failure["outcome"] is Outcome.CRASH and len(kernels) > 1:
            raise CannotDecide(
                "the modules call different kernels, which may crash in another jaxlib"
            )

    def module_alone(self) -> str | None:
        """Give the module if it fails alone in the same way, which needs no good side."""
        if (call := self.guilty_calls()[1]) is None:
            return None
        self.check_alone(call)
        ends_alike = _ending(self.replay(call, self.sides.bad).record) == _ending(self.failure)
        return call.module_text() if ends_alike else None
