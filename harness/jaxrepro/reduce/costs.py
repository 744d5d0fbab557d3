"""Follow a program's time or memory on the two sides, and end with a check of it."""

import ast
import math
from dataclasses import dataclass
from typing import NamedTuple

from jaxrepro.diagnose.comparing.observations import Observations
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.replay.replayer import Replayer
from jaxrepro.diagnose.symptoms import cost
from jaxrepro.diagnose.symptoms.symptom import Symptom
from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.candidate_runner import Judge, Trial
from jaxrepro.reduce.rewriting.layout import formatted
from jaxrepro.reduce.rewriting.trees import Import, rewritten, statements
from jaxrepro.run.record import Record
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.stats.ratios import Ratio
from jaxrepro.search.stats.stopping import StoppingRule
from jaxrepro.search.strategies.first import Runs

LEAST_RATIO, ENOUGH_RATIO = 1.5, 5.0
CONFIDENCE = 0.8  # low, since a candidate that gets in by luck fails its fresh runs later
RATIO_KEPT = 0.75  # as a power of the largest ratio so far


class Gauge(NamedTuple):
    kind: str
    module: str
    reading: str
    unit: str
    least: float  # a smaller difference is noise
    enough: float  # a larger one need not be kept

    @property
    def start(self) -> str:
        return f"before = {self.reading}"

    @property
    def end(self) -> str:
        return f"cost = {self.reading} - before"


# CPU time is the steadier beside other runs, but misses waiting and a loss of parallelism.
GAUGES = (
    Gauge("slowdown", "time", "time.process_time()", "s of CPU time", 0.1, 0.5),
    Gauge("slowdown", "time", "time.perf_counter()", "s", 0.2, 1.0),
    Gauge(
        "memory",
        "resource",
        "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024",
        "MB",
        50,
        200,
    ),
)
_REPORT = "print(f'METRIC cost={cost}')"


def with_gauge(text: str, gauge: Gauge) -> str:
    """Make the program measure all that follows its imports."""
    tree = ast.parse(text)
    place = max((at + 1 for at, s in enumerate(tree.body) if isinstance(s, Import)), default=0)
    tree.body[place:place] = statements(f"import {gauge.module}\n{gauge.start}")
    return formatted(f"{ast.unparse(tree)}\n{gauge.end}\n{_REPORT}")


def _costs(runs: list[Record]) -> list[float]:
    return [run["metrics"].get("cost", math.nan) for run in runs]


@dataclass
class SameCost(Bug):
    gauge: Gauge
    ratio: float = LEAST_RATIO  # that a candidate must keep
    added: float = 0.0
    good_cost: float = math.inf  # of the best candidate

    def __post_init__(self) -> None:
        self.kind, self.added = self.gauge.kind, self.gauge.least
        self.fixed = self.gauge.start, self.gauge.end, _REPORT

    def _levels(self, trial: Trial) -> tuple[float, float]:
        """The worst of the good side, and the best of the bad one."""
        return max(*_costs(trial.good), self.gauge.least / 10), min(_costs(trial.bad))

    def judge(self, trial: Trial) -> Runs | bool:
        runs = [*trial.bad, *trial.good]
        if not all(map(passed, runs)) or not all(each >= self.added for each in _costs(trial.bad)):
            return False
        if not (trial.bad and trial.good):
            return Runs(1, len(trial.bad))
        good, bad = self._levels(trial)
        if bad < self.ratio * good or bad - good < self.added:
            return False
        if self.kind == "memory" or bad >= 1.5 * self.ratio * good:
            return True
        # Near the limit, one pair of timings may be noise.
        if (pairs := min(len(trial.bad), len(trial.good))) < 2:
            return Runs(2, 2)
        before = [max(each, self.gauge.least / 10) for each in _costs(trial.good)]
        ratio = Ratio.of_pairs(before[:pairs], _costs(trial.bad)[:pairs])
        rule = StoppingRule(self.ratio, CONFIDENCE, fewest=2)
        return Runs(pairs + 1, pairs + 1) if rule.wants_more(ratio, pairs) else True

    @property
    def glance(self) -> Judge:
        """A smaller program seldom costs more on the good side."""

        def judge(trial: Trial) -> Runs | bool:
            bar = max(self.ratio * self.good_cost, self.good_cost + self.added)
            is_over = (
                bool(trial.bad) and all(map(passed, trial.bad)) and min(_costs(trial.bad)) >= bar
            )
            return is_over or self.judge(trial)

        return judge

    def follow(self, trial: Trial) -> None:
        good, bad = self._levels(trial)
        self.good_cost = good
        self.ratio = max(self.ratio, min((bad / good) ** RATIO_KEPT, ENOUGH_RATIO))
        self.added = max(self.added, min((bad - good) / 2, self.gauge.enough))

    def replayer(self, sides: Sides, trial: Trial) -> Replayer | None:
        found = cost.find(sides, Observations())
        return found.where().replayer(sides) if isinstance(found, Symptom) else None

    def scripts(self, trial: Trial) -> list[str]:
        (good, bad), unit, tree = self._levels(trial), self.gauge.unit, ast.parse(trial.text)
        seen = (
            f"# Where this was reduced: {good:.2g} {unit} on jax {trial.good[0]['jax']}, "
            f"and {bad:.3g} on {trial.bad[0]['jax']}."
        )
        check = f"assert cost < {float(f'{math.sqrt(good * bad):.2g}')}, f'{{cost:.3g}} {unit}'"
        code = ast.unparse(rewritten(tree, {tree.body[-1]: []}))
        return [formatted(f"{code}\n{seen}\n{check}")]


def resumed(script: str) -> tuple[Gauge, str] | None:
    """The working form of a script that `scripts` gave."""
    tree = ast.parse(script)
    text = ast.unparse(rewritten(tree, {tree.body[-1]: statements(_REPORT)}))
    return next(((gauge, formatted(text)) for gauge in GAUGES if gauge.end in text), None)
