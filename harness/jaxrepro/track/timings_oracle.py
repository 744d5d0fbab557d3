"""Read a run as all the timings that it gives."""

from jaxrepro.diagnose.differences.costs import Part
from jaxrepro.run.record import values_of
from jaxrepro.search.oracles.base import Oracle, Result, passed

LEAST_PHASE_S = 0.02  # a shorter phase is mostly the stopwatch's own cost
# Tracing and importing are Python on one thread, so CPU time loses nothing and has less noise.
_PHASES = {
    "import_s": Part("import", unit="cpu_s"),
    "trace_s": Part("trace", unit="cpu_s"),
    "compile_s": Part("compile"),
    "run_s": Part("other"),
    "run_cpu_s": Part("other", unit="cpu_s"),
}


class AllTimings(Oracle[dict[str, float] | None]):
    """A script's METRIC lines, and what the stopwatch saw if the run had one."""

    def read(self, candidate: int, result: Result) -> dict[str, float] | None:
        if (run := passed(result)) is None:
            return None
        if "costs" not in run:
            return run["metrics"] or values_of(run)
        phases = {} if run.get("unseen") else {n: part.of(run) for n, part in _PHASES.items()}
        return {name: s for name, s in phases.items() if s >= LEAST_PHASE_S} | values_of(run)
