"""Say which side's result is right, by running its line in plainer ways."""

from dataclasses import replace

from jaxrepro.corpus.facts import OptionValue
from jaxrepro.differences.computations import LineDifference, computations_of, results_in
from jaxrepro.differences.values import Value, is_apart
from jaxrepro.runner.record import Record
from jaxrepro.upgrade.findings import Ruling
from jaxrepro.upgrade.sides import Sides

_WAYS: dict[str, dict[str, OptionValue]] = {
    "eagerly": {"jax_disable_jit": True},
    "unoptimised": {"jax_disable_most_optimizations": True},
    "in float64": {"jax_enable_x64": True},
}


def _value_found(run: Record, difference: LineDifference, tolerance: float) -> Value | None:
    """The good side's value or the bad side's, whichever the run's line came to last."""
    for result in results_in(computations_of(run).visits.get(difference.visit, [])):
        widened = result.dtype == "float64" and difference.good.dtype == "float32"
        result = replace(result, dtype="float32") if widened else result
        for known in filter(None, (difference.good, difference.bad)):
            if not is_apart(known, result, tolerance, difference.noise):
                return known
    return None


def rule_on(sides: Sides, difference: LineDifference) -> Ruling | None:
    """A side is wrong if it comes to the other's value when it runs the line more plainly."""
    focus = repr(tuple(difference.visit))
    for how, options in _WAYS.items():
        if "jax_enable_x64" in options and difference.good.dtype != "float32":
            continue
        jobs = [
            job.observed_by(
                "computations", JAXREPRO_FOCUS=focus, JAXREPRO_END_AT_FOCUS="1"
            ).with_overrides(options=job.overrides.options | options)
            for job in (sides.good, sides.bad)
        ]
        values = {_value_found(runs[0], difference, sides.tolerance) for runs in sides.runs(jobs)}
        if len(values) == 1 and (value := values.pop()):
            return Ruling("good" if value is difference.good else "bad", how)
    return None
