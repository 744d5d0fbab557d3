"""Which phase of which function takes longer, or takes more memory, on one side. Pure."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from jaxrepro.programs.facts import Config
from jaxrepro.run.record import DEVICE_PEAK, Cost, Record, values_of
from jaxrepro.search.stats.ratios import Ratio

Unit = Literal["seconds", "cpu_s", "mb"]
PHASES = ("import", "trace", "compile", "other")  # that runs show without being observed
REPORTED_PHASES = ("trace", "compile", "run")  # that a workload times itself
FLOORS = {"seconds": 0.001, "cpu_s": 0.001, "mb": 5.0}  # less than this is nothing
# A user feels a slowdown by the time that it adds and by its ratio, so their product must reach
# this: 1.3x of five seconds, 2x of one, or 10x of a fortieth. It must also add a share of the run.
FELT_S, FELT_SHARE = 2.0, 0.1
# The compiler and the libraries alone differ by 100 MB between releases.
MORE_MEMORY_RATIO, MORE_MEMORY_MB, MORE_MEMORY_IN_ANY_PHASE_MB = 1.3, 80, 400
LEAST_RATIO, CONFIDENCE = 1.25, 0.99


class Part(NamedTuple):
    """A phase, of one function or of all. With no phase, the whole run."""

    phase: str | None = None
    function: str | None = None
    unit: Unit = "seconds"
    line: int | None = None
    reported_as: str = ""  # the name under which the script measures it itself

    @property
    def is_reported(self) -> bool:
        return bool(self.reported_as)

    @property
    def metric(self) -> str:
        if self.reported_as:
            return self.reported_as
        name = ":".join(filter(None, (self.function, self.phase or "total")))
        return f"{name}_{'s' if self.unit == 'seconds' else 'mb'}"

    def holds(self, cost: Cost) -> bool:
        wanted = (
            (self.phase, cost["phase"]),
            (self.function, cost["function"]),
            (self.line, cost["line"]),
        )
        return all(ours in (None, theirs) for ours, theirs in wanted)

    def of(self, record: Record) -> float:
        if self.is_reported:
            return max(values_of(record).get(self.metric, 0), 1e-9)
        if self.phase is None:
            whole = {
                "seconds": record["wall_s"],
                "cpu_s": record["cpu_s"],
                "mb": record["peak_rss_mb"],
            }
            return whole[self.unit]
        total = sum(cost[self.unit] for cost in record.get("costs", ()) if self.holds(cost))
        return max(total, FLOORS[self.unit])

    def count_in(self, record: Record) -> int:
        return sum(cost["count"] for cost in record.get("costs", ()) if self.holds(cost))


DEVICE_MEMORY = Part(unit="mb", reported_as=DEVICE_PEAK)


@dataclass(frozen=True)
class Growth:
    part: Part
    good_runs: Sequence[Record]
    bad_runs: Sequence[Record]

    @property
    def samples(self) -> list[list[float]]:
        pairs = min(len(self.good_runs), len(self.bad_runs))
        return [list(map(self.part.of, runs[:pairs])) for runs in (self.good_runs, self.bad_runs)]

    @property
    def levels(self) -> tuple[float, float]:
        """Noise mostly adds, so of two middle samples the lower one is the better guess."""
        good, bad = map(statistics.median_low, self.samples)
        return good, bad

    @property
    def added(self) -> float:
        return self.levels[1] - self.levels[0]

    @property
    def ratio(self) -> Ratio:
        return Ratio.of_pairs(*self.samples)

    @property
    def is_sure(self) -> bool:
        return self.ratio.value > 1 and self.ratio.is_change(LEAST_RATIO, CONFIDENCE)

    def of(self, part: Part) -> "Growth":
        return Growth(part, self.good_runs, self.bad_runs)

    def parts(self, *phases: str) -> list["Growth"]:
        """Give the growth of each function in these phases, the largest first."""
        costs = [cost for cost in self.bad_runs[0].get("costs", ()) if cost["phase"] in phases]
        found = {Part(c["phase"], c["function"], self.part.unit) for c in costs if c["function"]}
        return sorted(map(self.of, sorted(found)), key=lambda growth: -growth.added)

    def site(self) -> tuple[str, int] | None:
        """The user's line at which the part grew most."""
        costs = [c for c in self.bad_runs[0].get("costs", ()) if self.part.holds(c) and c["line"]]
        worst = max(
            costs, key=lambda c: self.of(self.part._replace(line=c["line"])).added, default=None
        )
        return (worst["file"], worst["line"]) if worst else None


def _is_felt(growth: Growth) -> bool:
    ratio, run_s = (
        growth.levels[1] / growth.levels[0],
        growth.of(Part(unit=growth.part.unit)).levels[0],
    )
    return ratio >= LEAST_RATIO and growth.added >= max(FELT_S / ratio, FELT_SHARE * run_s)


def is_made_up_for(growth: Growth) -> bool:
    """Whether another phase got faster by as much, as when a release moves work between them."""
    others = (growth.of(Part(phase)) for phase in ("trace", "other") if phase != growth.part.phase)
    return bool(growth.part.phase) and any(
        -other.added > max(growth.added / 2, other.levels[1] / 2) for other in others
    )


def _is_slowdown(growth: Growth) -> bool:
    # On a busy machine, a release with more threads waits more for cores. If that could be all that
    # was added, the CPU time must bear it out.
    starved_s = statistics.median(run.get("starved_s", 0) for run in growth.bad_runs)
    in_cpu_time = growth.of(growth.part._replace(unit="cpu_s"))
    measures = [growth, in_cpu_time] if starved_s > growth.added / 2 else [growth]
    return not is_made_up_for(growth) and all(map(_is_felt, measures))


def _is_more_memory(peak: Growth) -> bool:
    own = sum(peak.of(Part(phase, unit="mb")).added for phase in ("trace", "other"))
    is_large = min(own, peak.added) >= MORE_MEMORY_MB or peak.added >= MORE_MEMORY_IN_ANY_PHASE_MB
    return is_large and peak.levels[1] >= MORE_MEMORY_RATIO * peak.levels[0]


def _more_device_memory(good_runs: Sequence[Record], bad_runs: Sequence[Record]) -> Growth | None:
    if not all(DEVICE_PEAK in values_of(run) for run in (*good_runs, *bad_runs)):
        return None
    good, bad = (peak := Growth(DEVICE_MEMORY, good_runs, bad_runs)).levels
    return peak if bad >= max(MORE_MEMORY_RATIO * good, good + MORE_MEMORY_MB) else None


def phases_of(good_runs: Sequence[Record], bad_runs: Sequence[Record]) -> list[Growth]:
    """The time of each, or of the whole run if they could not be seen."""
    reported = [Part(phase, reported_as=f"{phase}_s") for phase in REPORTED_PHASES]
    if all(part.metric in run["metrics"] for part in reported for run in (*good_runs, *bad_runs)):
        return [Growth(part, good_runs, bad_runs) for part in reported]
    has_phases = all(run.get("costs") and not run.get("unseen") for run in (*good_runs, *bad_runs))
    return [
        Growth(Part(phase), good_runs, bad_runs) for phase in (PHASES if has_phases else [None])
    ]


def largest_growth(good_runs: Sequence[Record], bad_runs: Sequence[Record]) -> Growth | None:
    """The slowdown that adds most, or more memory, if either is large enough to count."""
    if on_the_device := _more_device_memory(good_runs, bad_runs):
        return on_the_device
    whole, phases = Growth(Part(), good_runs, bad_runs), phases_of(good_runs, bad_runs)
    peak = whole.of(Part(unit="mb"))
    if phases[0].part.is_reported:  # one step and one compile compare only by their ratios
        worst = max(phases, key=lambda growth: growth.levels[1] / growth.levels[0])
        is_slower = worst.levels[1] >= LEAST_RATIO * worst.levels[0]
        return worst if is_slower else peak if _is_more_memory(peak) else None
    suspects = [*phases, *(whole.parts("trace", "compile") if phases[0].part.phase else [])]
    slower = max((g for g in suspects if _is_slowdown(g)), key=lambda g: g.added, default=None)
    slower = slower or (whole if _is_slowdown(whole) else None)  # spread over the phases
    # Filling memory takes time, so a slowdown leads only if it is the greater loss.
    leads = slower and slower.added / whole.levels[0] > peak.added / peak.levels[0]
    return peak if _is_more_memory(peak) and not leads else slower


def stated_growth(
    good_runs: Sequence[Record], bad_runs: Sequence[Record], config: Config
) -> Growth | None:
    """Find a cost that the script's metadata states, if these runs have it at the stated ratio.

    A reproducer is kept short, so its cost can be far less than a user would feel.
    """
    for cost in config.costs:
        part = Part(unit="mb" if cost.kind == "memory" else "seconds", reported_as=cost.metric)
        good, bad = (growth := Growth(part, good_runs, bad_runs)).levels
        if all(cost.metric in values_of(run) for run in good_runs) and bad >= cost.ratio * good:
            return growth
    return None
