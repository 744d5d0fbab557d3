"""The program exits 0 on both sides, but takes more time or more memory on the bad one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from jaxrepro.diagnose.comparing.in_turns import FIRST_PAIRS, in_turns, pairs_wanted, passes_in
from jaxrepro.diagnose.comparing.observations import COSTS, Observations
from jaxrepro.diagnose.comparing.phase import LEAST_SHARE, narrow, recompiles
from jaxrepro.diagnose.comparing.results import unseen_notes
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.costs import (
    DEVICE_MEMORY,
    LEAST_RATIO,
    Growth,
    Part,
    is_made_up_for,
    largest_growth,
    phases_of,
    stated_growth,
)
from jaxrepro.diagnose.locate.answer import Blame, Change, Replay
from jaxrepro.diagnose.locate.options import BuildSearch, SearchOptions
from jaxrepro.diagnose.locate.steps import step_answer
from jaxrepro.diagnose.oracles.cost import CostIsBack, ThisCost
from jaxrepro.diagnose.replay.crossing import crossed
from jaxrepro.diagnose.replay.kinds import ByCost
from jaxrepro.diagnose.replay.replayer import CannotDecide, Replayer
from jaxrepro.diagnose.stand_ins.jobs import is_much_shorter, module_job
from jaxrepro.diagnose.symptoms import failure
from jaxrepro.diagnose.symptoms.finding import Finding
from jaxrepro.diagnose.symptoms.symptom import Reference, StandIn, Symptom
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.job import Job
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.record import DEVICE_PEAK, Record, is_accelerator, values_of
from jaxrepro.search.oracles.base import Oracle
from jaxrepro.search.oracles.number import SideOfStep
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.steps import Steps, Threshold
from jaxrepro.system.units import format_value

INTERVAL_CONFIDENCE = 0.95
WORTH_A_NOTE_S = 0.2
FEW_CALLS = 5  # that a stand-in times
TRIAL_TAKES, TRIAL_ADDS_S = 3, 5  # a workaround that is slower than this is none
_DOING = {
    "import": "importing",
    "trace": "tracing",
    "compile": "compiling",
    "run": "running",
    "python": "plain Python in",
}


def _activity(phase: str | None, function: str | None) -> str:
    if phase is None or phase == "other":
        return "running, without importing and compiling," if phase else "the whole run"
    top = "the script's top level" if phase == "python" else "what the script's top level calls"
    name = {None: "as a whole", "<module>": top}.get(function, f"{function}()")
    return f"{_DOING[phase]} {name}"


def _growth_words(growth: Growth) -> str:
    part, (low, high) = growth.part, growth.ratio.interval(INTERVAL_CONFIDENCE)
    good, bad = (format_value(part.metric, level) for level in growth.levels)
    times = f"{growth.ratio.value:.1f} times as"
    if part == DEVICE_MEMORY:
        change = f"its peak of device memory is {times} much"
    elif part.is_reported and not part.phase:
        change = f"its {part.metric} is {times} much"
    elif part.unit == "mb":
        change = f"its peak memory is {times} much"
    else:
        change = f"{_activity(part.phase, part.function)} takes {times} long"
    return (
        f"{change[0].upper()}{change[1:]}: {bad}, up from {good} ({low:.1f} to {high:.1f} times)."
    )


@dataclass(frozen=True, kw_only=True)
class HigherCost(Symptom):
    sides: Sides
    growth: Growth  # as narrowly as it is known
    levels: tuple[float, float] | None = None  # good and bad, at one change between releases

    @property
    def is_memory(self) -> bool:
        return self.growth.part.unit == "mb"

    @property
    def kind(self) -> str:
        return "memory" if self.is_memory else "slowdown"

    @property
    def what(self) -> str:
        return _growth_words(self.growth)

    def oracle(self) -> SideOfStep:
        return SideOfStep(ThisCost(self.growth.part), *(self.levels or self.growth.levels))

    def placed(self, sides: Sides) -> Self:
        if self.growth.part == DEVICE_MEMORY:  # only the host's memory is known by line
            return self
        place, part, job = narrow(sides, self.growth)
        notes = filter(None, [recompiles(part) if part else None])
        found = replace(self, place=place, seen=self.seen.plus(notes=notes))
        # The peak is what matters of memory, and it needs no collector.
        if self.is_memory or not (part and part.is_sure):
            return found
        is_most_of_it = part.added >= LEAST_SHARE * self.growth.added
        return replace(found, growth=part, job=job) if is_most_of_it else found

    def replayer(self, sides: Sides) -> Replayer | None:
        is_a_modules = self.place.phase in ("compile", "run") and not self.place.is_dispatch
        return ByCost(sides, self.growth, self.place) if is_a_modules else None

    def _measured_by(self, job: Job, part: Part, about: str) -> StandIn | None:
        """Make a stand-in of a job, if one pair of its runs shows much of the ratio."""
        sides = replace(self.sides, good=job.on(self.sides.good.installation), bad=job)
        if not (runs := passes_in(self.driver.repeat([sides.good, sides.bad]))):
            return None
        good, bad = (growth := Growth(part, *runs)).levels
        if bad / good < max(math.sqrt(self.growth.ratio.value), LEAST_RATIO):
            return None
        return StandIn(replace(self, sides=sides, job=job, growth=growth), about)

    def _saved_module(self) -> StandIn | None:
        """Try the good side's module, which shows the cost only if that is XLA's doing."""
        replayer = self.replayer(self.sides)
        good, bad = replayer.guilty_calls() if replayer else (None, None)
        if not (replayer and good and bad):
            return None
        try:
            replayer.check_alone(good)
        except CannotDecide:
            return None
        replayer.replay(good, self.sides.good)  # this leaves a form that other releases can read
        part = Part(unit="mb") if self.is_memory else Part(reported_as=f"{self.place.phase}_s")
        about = f"the saved module of {good.name}"
        found = self._measured_by(module_job(replayer, good), part, about)
        blame = Blame("jaxlib", crossed(self.sides.good, good, self.sides.bad))
        replay = Replay(blame, bad.name, bad.module_text())
        return replace(found, module="jax", replay=replay) if found else None

    def _ended_early(self) -> StandIn | None:
        part, site, whole = self.growth.part, self.place.site, self.growth.bad_runs[0]
        if not (site and part.function and part.phase in ("trace", "compile", "run")):
            return None
        phase = "run" if part.phase == "run" else "compile"  # that follows the tracing
        count = min(part._replace(phase=phase, line=site[1]).count_in(whole), FEW_CALLS)
        job = self.job.observed_by("early_end", JAXREPRO_END_AFTER=repr((phase, *site, count)))
        job = replace(job, is_a_stand_in=True)
        if not is_much_shorter(self.driver.repeat([job])[0][0], whole):
            return None
        return self._measured_by(job, part, f"the program, ended after line {site[1]}")

    def find_a_stand_in(self) -> StandIn | None:
        return self._saved_module() or self._ended_early()

    def search_over(self, builds: Sequence[Build], options: SearchOptions) -> BuildSearch:
        """Set up the search.

        Both sides are measured, so only the far end is tried before halving.
        """
        builds, part = self.from_the_good_side(builds), self.growth.part
        given = self.sides.good.installation, self.sides.bad.installation
        ends = [index for index, build in enumerate(builds) if build in given]
        middle = Threshold(value=math.sqrt(math.prod(self.growth.levels)))
        scan = len({0, *ends, len(builds) - 1})
        steps = Steps(options.confidence, middle, scan, paired=(ends[0], ends[-1]))
        search = Search(list(map(self.job.on, builds)), ThisCost(part), steps, gives_way=True)
        return BuildSearch(search, partial(step_answer, search, builds, part.metric))

    def at(self, search: Search[Any], change: Change) -> Self:
        return replace(self, job=search.job_on(change.before), levels=change.good_and_bad_levels)

    def test_of_a_cure(self) -> tuple[Job, Oracle[Reading]]:
        longest_s = max(run["wall_s"] for run in self.growth.bad_runs)
        job = self.job.with_overrides(timeout_s=round(TRIAL_TAKES * longest_s + TRIAL_ADDS_S))
        return replace(job, alone=not self.is_memory), CostIsBack(self.growth)

    def reference(self) -> Reference:
        """Compare with the bad side, since a cost leaves its results as they are."""
        return Reference(replace(self.sides, good=self.sides.bad), self.sides.good)

    def summary(self) -> str:
        return f"{'More memory' if self.is_memory else 'A slowdown'} {self.sides.contrast}."

    def details(self) -> Iterator[str]:
        yield _growth_words(self.growth)
        if output := self.seen.output:
            yield Scrubber().text(f"Also, there is a difference at {output.where}:")
            yield from self.sides.labelled(output.shown)

    def where_lines(self) -> Iterator[str]:
        place = self.place
        if place.phase and (place.phase, place.function) != self.growth.part[:2]:
            yield f"Most of it is in {_activity(place.phase, place.function)}."
        name = self.stand_in.replay.name if self.stand_in and self.stand_in.replay else None
        if name and name != place.function:
            yield f"It is in the computation {name}."
        if place.is_dispatch:
            yield "No computation was seen to be slower, so the time goes into calling it."
        yield from super().where_lines()

    def json(self) -> dict[str, Any]:
        ratio = self.growth.ratio
        return {"ratio": ratio.value, "interval": ratio.interval(INTERVAL_CONFIDENCE)}


def _notes_on_a_lesser_growth(seen: Observations) -> Iterator[str]:
    most = max(phases_of(seen.good_runs, seen.bad_runs), key=lambda phase: phase.added)
    if most.added >= WORTH_A_NOTE_S and most.ratio.value >= LEAST_RATIO:
        why = "Another phase got as much faster" if is_made_up_for(most) else "That is too little"
        yield f"{_growth_words(most)} {why}, so it does not count as a slowdown."


def find(sides: Sides, seen: Observations) -> Finding | Observations:
    """Look for a slowdown or more memory, and time the sides in turns until it is sure or gone."""

    def suspect(good: Sequence[Record], bad: Sequence[Record]) -> Growth | None:
        if min(len(good), len(bad)) < FIRST_PAIRS:
            return None
        return largest_growth(good, bad) or stated_growth(good, bad, sides.bad.config)

    seen = in_turns(sides, seen, lambda good, bad: pairs_wanted(suspect(good, bad)))
    if isinstance(failed := failure.find(sides, seen), Finding):  # in one of the further runs
        return failed
    seen = seen.plus(compared=[COSTS], notes=unseen_notes([seen.good_runs[0], seen.bad_runs[0]]))
    ends = seen.good_runs[0], seen.bad_runs[0]
    if any(is_accelerator(r.get("backend")) and DEVICE_PEAK not in values_of(r) for r in ends):
        seen = seen.plus(left_out=["its device memory, which jax did not report"])
    if (growth := suspect(seen.good_runs, seen.bad_runs)) is None:
        return seen.plus(notes=_notes_on_a_lesser_growth(seen))
    if not growth.is_sure:
        metric = growth.part.metric
        note = f"{metric} measured {growth.ratio.value:.2g}x, but varies too much to tell."
        return seen.plus(notes=[note], not_judged=[f"{metric}, which varies too much"])
    sides = sides.with_time_to_observe([*seen.good_runs, *seen.bad_runs])
    return HigherCost(
        driver=sides.driver, job=sides.timed()[1], sides=sides, seen=seen, growth=growth
    )
