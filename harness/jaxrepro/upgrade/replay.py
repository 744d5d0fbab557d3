"""Tell jax from XLA, by compiling each side's module with the other side's jaxlib."""

import json
import math
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from packaging.utils import canonicalize_name

from jaxrepro.bisect.answer import Blame
from jaxrepro.bisect.blame import jax_link, xla_link
from jaxrepro.differences.computations import Call, computations_of, first_to_differ
from jaxrepro.differences.costs import FLOORS, LEAST_RATIO
from jaxrepro.differences.values import Value, is_apart, is_like
from jaxrepro.endings import Outcome
from jaxrepro.releases.table import Build
from jaxrepro.runner.record import Record
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.strategies.base import Reading
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.own_programs import run_program
from jaxrepro.upgrade.phase import narrow
from jaxrepro.upgrade.sides import Sides
from jaxrepro.upgrade.symptom import compare_computations, compare_costs
from jaxrepro.verdict.signature import message_shape

_CANNOT_STAND_ALONE = {
    r"num_(partitions|replicas) = ([2-9]|\d\d)": "it runs on several devices",
    r"python_\w*callback|stablehlo\.token": "it calls back into Python",
}
GOOD, BAD = 0, 1


class Replayed(NamedTuple):
    record: Record
    results: list[Value]


class CannotDecide(Exception):
    """Why replay says nothing."""


def guilty_calls(sides: Sides, found: Findings) -> tuple[Call | None, Call | None]:
    """The computation behind the symptom, on the good side and on the bad one."""
    goods, bads = sides.observed()
    good, bad = computations_of(goods[0]), computations_of(bads[0])
    if found.computation:
        ours, theirs = (side.visits.get(found.computation.visit) for side in (good, bad))
        return first_to_differ(ours, theirs, sides.tolerance) if ours and theirs else (None, None)
    call = bad.unfinished if found.symptom and not found.symptom.is_silent else None
    if found.phase in ("compile", "run") and found.symptom is not Symptom.OUTPUT:
        every = [each for each in (*bad.calls, *bad.compiled) if each.visit.stack]
        named = [each for each in every if each.name == found.function]
        there = [each for each in every if found.site and each.visit.stack[-1][1] == found.site[1]]
        call = max(named or there, key=lambda each: len(each.module_text() or ""), default=None)
    return good.counterpart(call) if call else None, call


def _replay(sides: Sides, call: Call, side: int, found: Findings) -> Replayed:
    job = (sides.good, sides.bad)[side]
    flags = " ".join(
        name
        for name in found.bad_runs[0].get("own_settings", ())
        if re.fullmatch(r"--(?!xla_dump)[^/]*", name)
    )
    with tempfile.TemporaryDirectory(prefix="jaxrepro-") as folder:
        task, results = Path(folder, "task.json"), Path(folder, "results.npz")
        inputs = None if found.phase == "compile" else call.inputs
        told = {
            "module": str(call.folder / str(call.module)),
            "inputs": inputs,
            "results": str(results),
        }
        task.write_text(json.dumps(told | {"is_timed": found.symptom is Symptom.SLOWDOWN}))
        record = run_program(sides.driver, job, "replay_module", task, flags)
        arrays = dict(np.load(results)).values() if passed(record) and results.exists() else ()
        return Replayed(record, list(map(Value.of, arrays)))


def _by_results(
    good: Replayed, bad: Replayed, limits: tuple[float, float]
) -> Callable[[Replayed], Reading]:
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


def _by_cost(
    good: Replayed, bad: Replayed, metric: str, ratio: float
) -> Callable[[Replayed], Reading]:
    def cost(run: Replayed) -> float | None:
        floor = FLOORS["mb"] if metric.endswith("_mb") else 1e-9
        return (
            max(run.record["metrics"][metric], floor) if metric in run.record["metrics"] else None
        )

    low, high = cost(good), cost(bad)
    if not (low and high and high / low >= max(math.sqrt(ratio), LEAST_RATIO)):
        raise CannotDecide("the module alone does not show the cost")

    def read(run: Replayed) -> Reading:
        share = math.log((cost(run) or math.nan) / low) / math.log(high / low)
        return Reading.GOOD if share < 1 / 3 else Reading.BAD if share > 2 / 3 else Reading.OTHER

    return read


def _by_ending(failure: Record) -> Callable[[Replayed], Reading]:
    def ending(record: Record) -> tuple[Outcome, str]:
        is_error = record["outcome"] is Outcome.ERROR
        return record["outcome"], message_shape(record["message"]) if is_error else ""

    readings = {(Outcome.PASS, ""): Reading.GOOD, ending(failure): Reading.BAD}
    return lambda run: readings.get(ending(run.record), Reading.OTHER)


def _check_that_they_stand_alone(calls: tuple[Call, Call], found: Findings) -> None:
    texts = [call.module_text() or "" for call in calls]
    inputs = [each for call in calls for each in call.inputs or []]
    if not all(texts) or not all(each and each["file"] for each in inputs):
        raise CannotDecide("the module or its inputs could not be saved")
    for pattern, why in _CANNOT_STAND_ALONE.items():
        if any(re.search(pattern, text) for text in texts):
            raise CannotDecide(why)
    targets = [set(re.findall(r"custom_call @(\w+)", text)) for text in texts]
    if found.symptom is Symptom.CRASH and targets[GOOD] != targets[BAD]:
        raise CannotDecide("the modules call different kernels, which may crash in another jaxlib")


def _changed_libraries(sides: Sides, module: str | None) -> list[str]:
    """Those that helped to make the bad side's module, and have another version on the good one."""
    (good, *_), (bad, *_) = sides.observed()
    compiles = (call for call in computations_of(bad).compiled if call.module == module)
    names = {canonicalize_name(name) for call in compiles for name in call.made_by} - {
        "jax",
        "jaxlib",
    }
    return sorted(name for name in names if good["packages"].get(name) != bad["packages"].get(name))


def _reader(
    sides: Sides, calls: tuple[Call, Call], found: Findings
) -> Callable[[Replayed], Reading]:
    """How to read a replay, once each side's own module has behaved as that side does."""
    _check_that_they_stand_alone(calls, found)
    good, bad = (_replay(sides, calls[side], side, found) for side in (GOOD, BAD))
    if found.computation:
        read = _by_results(good, bad, (sides.tolerance, found.computation.noise))
    elif found.growth:
        metric = f"{found.phase}_{found.growth.part.metric.rpartition('_')[2]}"
        read = _by_cost(good, bad, metric, found.growth.ratio.value)
    else:
        read = _by_ending(next(run for run in found.bad_runs if run["signature"]))
    if (read(good), read(bad)) != (Reading.GOOD, Reading.BAD):
        raise CannotDecide("the module alone does not show it")
    return read


def _side_to_blame(sides: Sides, calls: tuple[Call, Call], found: Findings) -> tuple[bool, str]:
    """Whether it is jax, and why."""
    read = _reader(sides, calls, found)
    by_module = read(_replay(sides, calls[BAD], GOOD, found)) is Reading.BAD
    by_compiler = read(_replay(sides, calls[GOOD], BAD, found)) is Reading.BAD
    if by_module == by_compiler:
        raise CannotDecide(
            "either one shows it"
            if by_module
            else "neither side's module shows it with the other's jaxlib"
        )
    if by_module and (libraries := _changed_libraries(sides, calls[BAD].module)):
        raise CannotDecide(
            f"it follows the module, but {', '.join(libraries)} changed along with jax"
        )
    module, jaxlib = (sides.bad, sides.good) if by_module else (sides.good, sides.bad)
    return by_module, (
        f"the module that jax {module.environment.jax} made of {calls[BAD].name} shows it "
        f"when jaxlib {jaxlib.environment.jaxlib} compiles it"
    )


def _unfinished_call_that_fails_alone(sides: Sides, found: Findings) -> Call | None:
    found.bad_runs = sides.runs([sides.bad.observed_by("computations")])[0]
    failure = found.bad_runs[0]
    if not (failure["signature"] and (call := computations_of(failure).unfinished)):
        return None
    _check_that_they_stand_alone((call, call), found)
    return call if _by_ending(failure)(_replay(sides, call, BAD, found)) is Reading.BAD else None


def _call_that_differs_alone(sides: Sides, found: Findings) -> Call | None:
    if found.symptom is Symptom.OUTPUT:
        compare_computations(sides, found)
    elif compare_costs(sides, found) and found.growth:
        narrow(sides, found)
    good, bad = guilty_calls(sides, found)
    if not (good and bad):
        return None
    _reader(sides, (good, bad), found)
    return bad


def module_alone(sides: Sides, found: Findings) -> str | None:
    """The bad side's module, if compiling and running nothing else shows the symptom."""
    is_silent = found.symptom and found.symptom.is_silent
    find = _call_that_differs_alone if is_silent else _unfinished_call_that_fails_alone
    return call.module_text() if (call := find(sides, found)) else None


def blame_by_replay(sides: Sides, found: Findings, old: Build, new: Build) -> Blame:
    good, bad = guilty_calls(sides, found)
    try:
        if not (good and bad):
            raise CannotDecide("no one computation is behind it on both sides")
        is_jax, why = _side_to_blame(sides, (good, bad), found)
    except CannotDecide as why_not:
        return Blame(None, f"replay cannot decide: {why_not}")
    return (
        Blame("jax", why, jax_link(old, new))
        if is_jax
        else Blame("jaxlib", why, xla_link(old, new))
    )
