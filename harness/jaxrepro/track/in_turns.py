"""Time programs on two builds now, in turns, and say which timings moved."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from jaxrepro.envs.spec import parse_requirement
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import Target
from jaxrepro.run.applicability import reason_to_skip
from jaxrepro.run.job import SAVED_OUTPUTS, Installation, Job, Overrides, recipe
from jaxrepro.run.record import Record
from jaxrepro.search.driver import Driver
from jaxrepro.search.search import Search
from jaxrepro.search.stats.stopping import State
from jaxrepro.search.strategies.pairs import UntilSure
from jaxrepro.track.history.compare import Comparison, TimingChange, bug_change, one_sided_change
from jaxrepro.track.history.matrix import Row, run_of
from jaxrepro.track.timings_oracle import AllTimings

DEFAULT_MAX_TIME_S = 600


def _timed(job: Job) -> Job:
    """Give a stopwatch to a program that does not time itself."""
    times_itself = job.target.origin == "timing" or job.target.facts.takes_turns
    return job if times_itself else job.observed_by(SAVED_OUTPUTS, "stopwatch")


def libraries_changed(requirements: Sequence[str], before: Record, after: Record) -> list[str]:
    """Name the libraries that the program asks for, and whose versions changed along with jax."""
    names = dict.fromkeys(canonicalize_name(parse_requirement(r).name) for r in requirements)
    versions = {name: [run["packages"].get(name) for run in (before, after)] for name in names}
    return [
        f"{name} {old} to {new}"
        for name, (old, new) in versions.items()
        if old and new and old != new and name not in ("jax", "jaxlib")
    ]


def _add_endings(result: Comparison, row: Row, sides: list[list[Record]]) -> None:
    was, now = (
        [run_of(run, row.config) for run in side if run["outcome"] is not Outcome.SKIP]
        for side in sides
    )
    if was and now:
        result.outcomes_compared += 1
        releases = str(sides[0][0]["jax"]), str(sides[1][0]["jax"])
        result.bugs += filter(None, [bug_change(row, was, now, releases)])
    elif was or now:
        result.one_sided.append(one_sided_change(row, was, now))
    elif all(sides):
        result.skipped.append((row, sides[0][0]["message"]))


def measure_in_turns(
    driver: Driver,
    chosen: Sequence[tuple[Target, Config]],
    ends: tuple[Installation, Installation],
    overrides_of: Callable[[Target], Overrides],
    max_time_s: float = math.inf,
) -> Comparison:
    """Time each program on both sides. Past `max_time_s`, what is still in doubt stays so."""
    result, rows, axis = Comparison(is_measured=True), list[Row](), list[Job]()
    for target, config in chosen:
        row = Row(target.name, config.name, "", recipe(target, config), target, config)
        first = _timed(Job(target, ends[0], config, overrides_of(target), alone=True))
        second = replace(first, installation=ends[1], twin=ends[0] == ends[1])
        if reason := reason_to_skip(first) or reason_to_skip(second):
            result.skipped.append((row, reason))
        else:
            rows.append(row)
            axis += first, second
    deadline = time.monotonic() + max_time_s
    search = Search(axis, AllTimings(), UntilSure(len(rows), lambda: time.monotonic() < deadline))
    driver.run(search)

    runs = [[search.records(2 * k), search.records(2 * k + 1)] for k in range(len(rows))]
    for row, sides in zip(rows, runs, strict=True):
        _add_endings(result, row, sides)
    for (program, metric), (pairs, estimate) in search.strategy.result().items():
        (old, *_), (new, *_) = runs[program]
        libraries = libraries_changed(axis[2 * program].packages, old, new)
        samples = list(pairs.before), list(pairs.after)
        timing = TimingChange(
            rows[program], metric, *samples, old["machine"]["id"], estimate, libraries
        )
        {State.MOVED: result.timings, State.ALIKE: result.alike}.get(
            estimate.state, result.in_doubt
        ).append(timing)
        result.timings_compared += 1
    result.troubles = search.troubles
    return result
