"""One claim on one release: which runs it still wants, and what they say of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from jaxrepro.envs.releases.table import Build
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config, Cost
from jaxrepro.run.record import Record, describe
from jaxrepro.run.sweep.judge import Judgement, judge, why_pass_says_nothing
from jaxrepro.search.oracles.number import value_in
from jaxrepro.search.stats.passes import passes_needed
from jaxrepro.search.stats.ratios import Ratio
from jaxrepro.search.stats.stopping import MIN_PAIRS, StoppingRule

ASSUMED_RATE = 0.2  # of a flaky failure that states none
# A stated rate is pooled over a range; one release, under other load, can be far below it.
LEAST_SHARE_OF_RATE = 0.1
UNLIKE_THE_STATED_RATIO = StoppingRule(least=1, confidence=0.975)

State = Literal["holds", "stale", "untested"]
Candidate = tuple[Config, Build | None, bool]  # the last is whether it has the cores alone


@dataclass(frozen=True)
class Conclusion:
    state: State
    text: str
    is_control: bool = False  # the script ran, and was healthy


def stated_rate(config: Config, jax: str | None) -> float:
    known = config.expectations(jax)
    if not all(expectation.flaky for expectation in known):
        return 1
    return max((expectation.rate or 0 for expectation in known), default=1) or ASSUMED_RATE


@dataclass(frozen=True)
class Check(ABC):
    config: Config
    release: Build | None
    why: str

    @property
    def jax(self) -> str | None:
        return self.release.version if self.release else None

    @property
    def candidates(self) -> list[Candidate]:
        return [(self.config, self.release, False)]

    @abstractmethod
    def assess(self, runs: list[list[Record]]) -> Conclusion | list[int]:
        """Give a conclusion from each candidate's runs, or else the totals that it wants."""

    def _untested(self, run: Record) -> Conclusion | None:
        """Call the claim untested if the machine lacks something that it needs."""
        could_not_start = run["outcome"] is Outcome.SKIP and run["python"] is None
        if could_not_start and self.config.applies_to(self.jax):
            return Conclusion("untested", f"skip: {run['message']}")
        excuse = why_pass_says_nothing(self.config, run)
        return Conclusion("untested", f"pass, but {excuse}") if excuse else None


@dataclass(frozen=True)
class OutcomeCheck(Check):
    """The stated failure shows on this release; or, where none is stated, none shows."""

    rate_to_rule_out: float = 1

    def assess(self, runs: list[list[Record]]) -> Conclusion | list[int]:
        count, expected = len(runs[0]), self.config.expected_text(self.jax)
        first = {judge(self.config, run): run for run in reversed(runs[0])}
        if run := first.get(Judgement.SURPRISE):
            return Conclusion("stale", f"{describe(run)}, stated: {expected} (run {run['id']})")
        if run := first.get(Judgement.KNOWN):
            return Conclusion("holds", describe(run))
        if untested := next(filter(None, map(self._untested, first.values())), None):
            return untested
        if run := first.get(Judgement.SKIPPED):
            must_run = self.config.expectations(self.jax) or self.config.role != "case"
            return Conclusion("stale" if must_run else "holds", f"skip: {run['message']}")
        if self.config.expectations(self.jax):
            rate = stated_rate(self.config, self.jax)
            enough = passes_needed(rate * LEAST_SHARE_OF_RATE if rate < 1 else 1, miss=0.001)
            stale = Conclusion("stale", f"passed {count} of {count}, stated: {expected}")
            return stale if count >= enough else [min(enough, 2 * count or 1)]
        enough = passes_needed(self.rate_to_rule_out, miss=0.05)
        holds = Conclusion("holds", f"passed {count} of {count}", is_control=True)
        return holds if count >= enough else [enough if count else 1]


@dataclass(frozen=True)
class CostCheck(Check):
    """The ratio to the control reaches the stated one, or stays below it."""

    cost: Cost
    control: tuple[Config, Build]
    is_bad: bool

    @property
    def candidates(self) -> list[Candidate]:
        both = (self.config, self.release), self.control
        return [(*side, alone) for alone in (False, True) for side in both]

    def assess(self, runs: list[list[Record]]) -> Conclusion | list[int]:
        """Accept one pair if it agrees. If not, time pairs in turns until they are sure."""
        if not all(runs[:2]):
            return [1, 1, 0, 0]
        for run in (each for side in runs for each in side):
            if conclusion := self._untested(run) or self._without_a_number(run):
                return conclusion
        taken = min(map(len, runs[2:]))
        here, there = (
            [value_in(run, self.cost.metric) or 0 for run in side]
            for side in (runs[2:] if taken >= MIN_PAIRS else runs[:2])
        )
        if taken < MIN_PAIRS:
            ratio = Ratio.of_medians(there[:1], here[:1])
        else:
            ratio = Ratio.of_pairs(there[:taken], here[:taken])
        text = f"{self.cost.metric} is {ratio.value:.1f}x that of {self.cost.control}"
        if (ratio.value > 1 and ratio.is_change(self.cost.ratio)) == self.is_bad:
            return Conclusion("holds", text, is_control=True)
        if UNLIKE_THE_STATED_RATIO.wants_more(ratio.over(self.cost.ratio), taken):
            return [1, 1, taken + 1, taken + 1]
        stated = "at least" if self.is_bad else "under"
        return Conclusion("stale", f"{text}, stated: {stated} {self.cost.ratio:g}x")

    def _without_a_number(self, run: Record) -> Conclusion | None:
        if run["outcome"] is Outcome.PASS:
            missing = Conclusion("stale", f"{run['jax']} gave no {self.cost.metric} above zero")
            return None if (value_in(run, self.cost.metric) or 0) > 0 else missing
        excused = run["jax"] != self.cost.control and not self.is_bad and self.config.role == "case"
        if excused and judge(self.config, run) is not Judgement.SURPRISE:
            return Conclusion("holds", describe(run))
        return Conclusion(
            "stale", f"{describe(run)} on {run['jax']}, stated: pass (run {run['id']})"
        )
