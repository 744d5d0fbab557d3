"""Which phase of which function takes longer, or takes more memory, on one side. Pure."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from jaxrepro.runner.record import Cost, Record
from jaxrepro.stats.ratios import Ratio

Unit = Literal["seconds", "cpu_s", "mb"]
PHASES = ("import", "trace", "compile", "other")  # that runs show without being observed
REPORTED_PHASES = ("trace", "compile", "run")  # that a workload times itself
FLOORS = {"seconds": 0.001, "cpu_s": 0.001, "mb": 5.0}  # less than this is nothing
# A slowdown counts if it reaches one row of its phase: a ratio, the seconds that it adds, and those
# as a share of the good side's run. Healthy programs move by less from release to release.
_OF_PREPARING = ((4.0, 0.2, 0.15), (2.5, 1.5, 0.4), (1.5, 5.0, 0.4))
SLOWDOWNS: dict[str | None, Sequence[tuple[float, float, float]]] = {
    "other": ((4.0, 0.06, 0.02), (3.0, 0.1, 0.07), (2.0, 0.5, 0.25), (1.4, 1.0, 0.3)),
    "trace": _OF_PREPARING,
    "compile": _OF_PREPARING,
    "import": ((2.0, 2.0, 0.25),),
    None: ((2.0, 2.0, 0.25),),
}
# The compiler and the libraries alone differ by 100 MB between releases.
MORE_MEMORY_RATIO, MORE_MEMORY_MB, MORE_MEMORY_IN_ANY_PHASE_MB = 1.3, 80, 400
LEAST_RATIO, CONFIDENCE = 1.3, 0.99


class Part(NamedTuple):
    """A phase, of one function or of all. With no phase, the whole run."""

    phase: str | None = None
    function: str | None = None
    unit: Unit = "seconds"
    line: int | None = None
    is_reported: bool = False  # by the script itself, in a METRIC line

    @property
    def metric(self) -> str:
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
            return max(record["metrics"].get(self.metric, 0), 1e-9)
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
        """Of each function in these phases, what grew most first."""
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


def _is_slowdown(growth: Growth, whole: Growth) -> bool:
    # Time can also move between phases, as a release draws their borders elsewhere.
    others = (whole.of(Part(phase)) for phase in ("trace", "other") if phase != growth.part.phase)
    has_moved = any(-other.added > max(growth.added / 2, other.levels[1] / 2) for other in others)
    # On a busy machine, a release with more threads waits more for cores. If that could be all that
    # was added, the CPU time must bear it out.
    starved_s = statistics.median(run.get("starved_s", 0) for run in growth.bad_runs)
    in_cpu_time = growth.of(growth.part._replace(unit="cpu_s"))
    measures = [growth, in_cpu_time] if starved_s > growth.added / 2 else [growth]
    return not has_moved and all(
        any(
            each.levels[1] >= ratio * each.levels[0]
            and each.added >= max(seconds, share * whole.of(Part(unit=each.part.unit)).levels[0])
            for ratio, seconds, share in SLOWDOWNS[growth.part.phase]
        )
        for each in measures
    )


def _is_more_memory(peak: Growth) -> bool:
    own = sum(peak.of(Part(phase, unit="mb")).added for phase in ("trace", "other"))
    is_large = min(own, peak.added) >= MORE_MEMORY_MB or peak.added >= MORE_MEMORY_IN_ANY_PHASE_MB
    return is_large and peak.levels[1] >= MORE_MEMORY_RATIO * peak.levels[0]


def phases_of(good_runs: Sequence[Record], bad_runs: Sequence[Record]) -> list[Growth]:
    """The time of each, or of the whole run if they could not be seen."""
    reported = [Part(phase, is_reported=True) for phase in REPORTED_PHASES]
    if all(part.metric in run["metrics"] for part in reported for run in (*good_runs, *bad_runs)):
        return [Growth(part, good_runs, bad_runs) for part in reported]
    has_phases = all(run.get("costs") and not run.get("unseen") for run in (*good_runs, *bad_runs))
    return [
        Growth(Part(phase), good_runs, bad_runs) for phase in (PHASES if has_phases else [None])
    ]


def largest_growth(good_runs: Sequence[Record], bad_runs: Sequence[Record]) -> Growth | None:
    """The slowdown that adds most, or more memory, if either is large enough to count."""
    whole, phases = Growth(Part(), good_runs, bad_runs), phases_of(good_runs, bad_runs)
    peak = whole.of(Part(unit="mb"))
    if phases[0].part.is_reported:  # one step and one compile compare only by their ratios
        worst = max(phases, key=lambda growth: growth.levels[1] / growth.levels[0])
        is_slower = worst.levels[1] >= LEAST_RATIO * worst.levels[0]
        return worst if is_slower else peak if _is_more_memory(peak) else None
    suspects = [*phases, *(whole.parts("trace", "compile") if phases[0].part.phase else [])]
    slower = max(
        (g for g in suspects if _is_slowdown(g, whole)), key=lambda g: g.added, default=None
    )
    # Filling memory takes time, so a slowdown leads only if it is the greater loss.
    leads = slower and slower.added / whole.levels[0] > peak.added / peak.levels[0]
    return peak if _is_more_memory(peak) and not leads else slower
