"""One claim on one release: which runs it still wants, and what they say of it. Pure."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from jaxrepro.corpus.facts import Config, Cost
from jaxrepro.releases.table import Build
from jaxrepro.runner.record import Record, describe
from jaxrepro.sweep.judge import Judgement, judge, why_pass_says_nothing

ASSUMED_RATE = 0.2  # of a flaky failure that states none
# A stated rate is pooled over a range; one release, under other load, can be far below it.
LEAST_SHARE_OF_RATE = 0.1
MAX_RUNS = 200
CAREFUL_SAMPLES = 3

State = Literal["holds", "stale", "untested"]
RunsOf = Callable[[Config, Build | None], list[Record]]


class Wanted(NamedTuple):
    config: Config
    release: Build | None
    total: int  # runs, those that exist included
    alone: bool = False


@dataclass(frozen=True)
class Finding:
    state: State
    text: str
    is_control: bool = False  # the script ran, and was healthy


def runs_to_see(rate: float, miss: float) -> int:
    """How many runs show a failure of this rate, but for a chance of `miss`."""
    return 1 if rate >= 1 else min(MAX_RUNS, math.ceil(math.log(miss) / math.log(1 - rate)))


def stated_rate(config: Config, jax: str | None) -> float:
    known = config.expectations(jax)
    if not all(expectation.flaky for expectation in known):
        return 1
    return max((expectation.rate or 0 for expectation in known), default=1) or ASSUMED_RATE


def _could_not_start(record: Record) -> bool:
    """The machine lacks something, which says nothing of the claim."""
    return record["outcome"] == "skip" and record["python"] is None


@dataclass(frozen=True)
class OutcomeCheck:
    """The stated failure shows on this release; or, where none is stated, none shows."""

    config: Config
    release: Build | None
    why: str
    rate_to_rule_out: float = 1

    @property
    def jax(self) -> str | None:
        return self.release.version if self.release else None

    def assess(self, runs_of: RunsOf) -> Finding | list[Wanted]:
        runs, expected = runs_of(self.config, self.release), self.config.expected_text(self.jax)
        judgements = [judge(self.config, run) for run in runs]
        if Judgement.SURPRISE in judgements:
            run = runs[judgements.index(Judgement.SURPRISE)]
            return Finding("stale", f"{describe(run)}, stated: {expected} (run {run['id']})")
        if Judgement.SKIPPED in judgements:
            return self._skipped(runs[judgements.index(Judgement.SKIPPED)])
        if runs and (excuse := why_pass_says_nothing(self.config, runs[0])):
            return Finding("untested", f"pass, but {excuse}")
        if self.config.expectations(self.jax):
            rate = stated_rate(self.config, self.jax)
            enough = runs_to_see(rate * LEAST_SHARE_OF_RATE if rate < 1 else 1, miss=0.001)
            if Judgement.KNOWN in judgements:
                return Finding("holds", describe(runs[judgements.index(Judgement.KNOWN)]))
            if len(runs) >= enough:
                return Finding("stale", f"passed {len(runs)} of {len(runs)}, stated: {expected}")
            return [Wanted(self.config, self.release, min(enough, 2 * len(runs) or 1))]
        enough = runs_to_see(self.rate_to_rule_out, miss=0.05)
        if len(runs) >= enough:
            return Finding("holds", f"passed {len(runs)} of {len(runs)}", is_control=True)
        return [Wanted(self.config, self.release, enough if runs else 1)]

    def _skipped(self, run: Record) -> Finding:
        text = f"skip: {run['message']}"
        if _could_not_start(run) and self.config.applies_to(self.jax):
            return Finding("untested", text)
        must_run = self.config.expectations(self.jax) or self.config.role != "case"
        return Finding("stale" if must_run else "holds", text)


@dataclass(frozen=True)
class CostCheck:
    """The ratio to the control reaches the stated one, or stays below it."""

    config: Config
    release: Build
    why: str
    cost: Cost
    control: tuple[Config, Build]
    is_bad: bool

    @property
    def jax(self) -> str:
        return self.release.version

    def assess(self, runs_of: RunsOf) -> Finding | list[Wanted]:
        """One pair decides if it agrees. If not, samples that had the cores alone decide."""
        sides = [(self.config, self.release), self.control]
        runs = [runs_of(*side) for side in sides]
        if not all(runs):
            return [Wanted(*side, 1) for side in sides]
        for run in (*runs[0], *runs[1]):
            if finding := self._without_a_number(run):
                return finding
        careful = [[run for run in side if run["alone"]] for side in runs]
        is_careful = min(map(len, careful)) >= CAREFUL_SAMPLES
        here, there = (
            statistics.median(value_of(run, self.cost.metric) or 0 for run in side)
            for side in (careful if is_careful else [side[:1] for side in runs])
        )
        ratio = here / there
        text = f"{self.cost.metric} is {ratio:.1f}x that of {self.cost.control}"
        if (ratio >= self.cost.ratio) == self.is_bad:
            return Finding("holds", text, is_control=True)
        if excuse := why_pass_says_nothing(self.config, runs[0][0]):
            return Finding("untested", f"{text}, but {excuse}")
        if not is_careful:
            return [Wanted(*side, CAREFUL_SAMPLES, alone=True) for side in sides]
        stated = "at least" if self.is_bad else "under"
        return Finding("stale", f"{text}, stated: {stated} {self.cost.ratio:g}x")

    def _without_a_number(self, run: Record) -> Finding | None:
        if _could_not_start(run) and self.config.applies_to(self.jax):
            return Finding("untested", f"skip: {run['message']}")
        if run["outcome"] == "pass":
            if value_of(run, self.cost.metric) is None:
                return Finding("stale", f"{run['jax']} gave no {self.cost.metric} above zero")
            return None
        excused = run["jax"] != self.cost.control and not self.is_bad and self.config.role == "case"
        if excused and judge(self.config, run) is not Judgement.SURPRISE:
            return Finding("holds", describe(run))
        return Finding("stale", f"{describe(run)} on {run['jax']}, stated: pass (run {run['id']})")


Check = OutcomeCheck | CostCheck


def value_of(record: Record, metric: str) -> float | None:
    """None where no ratio can be taken of it."""
    built_in = {"wall_s": record["wall_s"], "cpu_s": record["cpu_s"]}
    value = (built_in | {"peak_rss_mb": record["peak_rss_mb"]} | record["metrics"]).get(metric, 0)
    return value if value > 0 else None
