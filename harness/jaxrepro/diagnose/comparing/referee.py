"""Say which side's result is right, by running its line in plainer ways."""

from dataclasses import replace

from jaxrepro.diagnose.comparing.place import Ruling
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.computations import LineDifference, computations_of, results_in
from jaxrepro.diagnose.differences.values import Value, is_apart
from jaxrepro.programs.facts import OptionValue
from jaxrepro.run.record import Record, is_accelerator

_IN_FULL_PRECISION: dict[str, OptionValue] = {"jax_default_matmul_precision": "highest"}
_IN_A_FIXED_ORDER = "--xla_gpu_deterministic_ops=true"
_WAYS: dict[str, dict[str, OptionValue]] = {
    "eagerly": {"jax_disable_jit": True},
    "unoptimised": {"jax_disable_most_optimizations": True},
    "in float64": {"jax_enable_x64": True},
}


def _value_found(run: Record, difference: LineDifference, tolerance: float) -> Value | None:
    """Give the good side's value or the bad side's, whichever the run's line came to last."""
    weighed = difference.weighed
    for result in results_in(computations_of(run).visits.get(difference.visit, [])):
        widened = result.dtype == "float64" and weighed.good.dtype == "float32"
        result = replace(result, dtype="float32") if widened else result
        for known in (weighed.good, weighed.bad) if weighed.is_steady else (weighed.good,):
            if not is_apart(known, result, tolerance, weighed.noise):
                return known
    return None


def rule_on(sides: Sides, difference: LineDifference) -> Ruling | None:
    """Run the line more plainly on both sides. One that then gives the other's value was wrong."""
    focus = repr(tuple(difference.visit))
    backend, ways = sides.driver.backend_of(sides.bad), _WAYS
    if is_accelerator(backend):
        ways = ways | {"with products in full precision": _IN_FULL_PRECISION}
    flags = (_IN_A_FIXED_ORDER,) * (backend in ("cuda", "rocm"))
    for how, options in ways.items():
        if "jax_enable_x64" in options and difference.weighed.good.dtype != "float32":
            continue
        jobs = [
            job.observed_by(
                "computations", JAXREPRO_FOCUS=focus, JAXREPRO_END_AT_FOCUS="1"
            ).with_overrides(
                options=job.overrides.options | options, xla_flags=job.overrides.xla_flags + flags
            )
            for job in (sides.good, sides.bad)
        ]
        values = {_value_found(runs[0], difference, sides.tolerance) for runs in sides.runs(jobs)}
        if len(values) == 1 and (value := values.pop()):
            return Ruling("good" if value is difference.weighed.good else "bad", how)
    return None
