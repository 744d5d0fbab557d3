"""The Python interface: `run`, `bisect`, `triage`, `reduce` and `load_results`. See docs/api.md."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from packaging.version import Version

from jaxrepro.diagnose.breaks.words import requirements_text
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.system.errors import JaxreproError, Trouble, UsageError, needs_unix

if sys.platform == "win32":
    raise needs_unix()

from jaxrepro.diagnose import bisect as bisecting
from jaxrepro.diagnose.bisect_request import DEFAULT_MAX_RUNS, BisectRequest
from jaxrepro.diagnose.locate.words import answer_json
from jaxrepro.diagnose.triage import steps as triaging
from jaxrepro.diagnose.triage.as_json import triage_json
from jaxrepro.diagnose.triage.report import report_markdown
from jaxrepro.diagnose.triage.request import DEFAULT_MAX_TIME_S, TriageRequest
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.facts import OptionValue
from jaxrepro.programs.targets import find_target
from jaxrepro.reduce import steps as reducing
from jaxrepro.reduce.words import reduction_json
from jaxrepro.run.overrides import checked_overrides
from jaxrepro.run.record import Record
from jaxrepro.run.store.files import history_store
from jaxrepro.run.sweep.sweep import SweepRequest, sweep

__all__ = [
    "JaxreproError",
    "Record",
    "Trouble",
    "UsageError",
    "bisect",
    "load_results",
    "reduce",
    "run",
    "triage",
]

PathLike = str | os.PathLike[str]
_Json = TypeVar("_Json")


def _plain(answer: _Json) -> _Json:
    """Turn our enums into text, so that any serializer takes the answer."""
    plain: _Json = json.loads(json.dumps(answer))
    return plain


def _text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def run(
    target: PathLike,
    *,
    jax: str | None = None,
    python: PathLike | None = None,
    config: str | None = None,
    repeat: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    env: Mapping[str, str] | None = None,
    options: Mapping[str, OptionValue] | None = None,
    packages: Sequence[str] = (),
    args: Sequence[str] = (),
    timeout: float | None = None,
    memory: str | None = None,
    in_place: bool = False,
    results: PathLike | None = None,
) -> list[Record]:
    """Run a reproducer or a script as `jaxrepro run` does. Gives its records, in release order."""
    request = SweepRequest(
        targets=[find_target(os.fspath(target))],
        spec=jax,
        python=_text(python),
        configs=(config,) if config else (),
        repeat=repeat,
        jobs=jobs,
        scheduler=scheduler,
        overrides=checked_overrides(
            env or {}, options or {}, packages, args, timeout, memory, in_place
        ),
        results=None if results is None else Path(results),
    )
    answer = sweep(request, lambda event: None)
    if answer.interrupted:
        raise KeyboardInterrupt
    if answer.not_run:
        raise answer.not_run[0].trouble
    by_release = sorted(answer.runs, key=lambda run: Version(run.record["jax"] or "0"))
    return [_plain(run.record) for run in by_release]


def bisect(
    target: PathLike,
    *,
    jax: str = "all",
    good: PathLike | None = None,
    bad: PathLike | None = None,
    config: str | None = None,
    metric: str | None = None,
    outputs: bool = False,
    tolerance: float | None = None,
    confidence: float = 0.95,
    max_runs: int = DEFAULT_MAX_RUNS,
    fresh: bool = False,
    env: Mapping[str, str] | None = None,
    options: Mapping[str, OptionValue] | None = None,
    packages: Sequence[str] = (),
    args: Sequence[str] = (),
    timeout: float | None = None,
    memory: str | None = None,
    in_place: bool = False,
    results: PathLike | None = None,
) -> dict[str, Any]:
    """Find where a failure, `metric` or the outputs change. Gives what `bisect --json` prints."""
    request = BisectRequest(
        target=find_target(os.fspath(target)),
        spec=None if jax == "all" else jax,
        config=config or None,
        good=_text(good),
        bad=_text(bad),
        metric=metric,
        outputs=outputs,
        tolerance=tolerance,
        confidence=confidence,
        max_runs=max_runs,
        reuse=not fresh,
        overrides=checked_overrides(
            env or {}, options or {}, packages, args, timeout, memory, in_place
        ),
        results=None if results is None else Path(results),
    )
    return answer_json(bisecting.bisect(request, lambda event: None))


def triage(
    target: PathLike,
    *,
    good: PathLike | None = None,
    bad: PathLike | None = None,
    jax: str | None = None,
    python: PathLike | None = None,
    config: str | None = None,
    tolerance: float | None = None,
    releases: str = "all",
    workarounds: bool = True,
    every_break: bool = True,
    max_time: float = DEFAULT_MAX_TIME_S,
    fresh: bool = False,
    env: Mapping[str, str] | None = None,
    options: Mapping[str, OptionValue] | None = None,
    packages: Sequence[str] = (),
    args: Sequence[str] = (),
    timeout: float | None = None,
    memory: str | None = None,
    in_place: bool = False,
    results: PathLike | None = None,
) -> dict[str, Any]:
    """Triage a program. Gives what `triage --json` prints, and writes no file.

    The report is under `markdown`, and the newest versions that work are under `requirements`.
    """
    request = TriageRequest(
        target=find_target(os.fspath(target)),
        good=_text(good),
        bad=_text(bad),
        version=jax,
        python=_text(python),
        config=config,
        tolerance=tolerance,
        releases=releases,
        workarounds=workarounds,
        every_break=every_break,
        fresh=fresh,
        max_time=max_time,
        overrides=checked_overrides(
            env or {}, options or {}, packages, args, timeout, memory, in_place
        ),
        results=None if results is None else Path(results),
    )
    if (case := triaging.triage(request, lambda event: None)).interrupted:
        raise KeyboardInterrupt
    working, markdown = case.breaks.working, report_markdown(case, "jaxrepro.api.triage")
    texts = {"markdown": markdown, "requirements": working and requirements_text(working)}
    return _plain(triage_json(case) | texts)


def reduce(
    target: PathLike,
    *,
    out: PathLike,
    good: PathLike | None = None,
    bad: PathLike | None = None,
    jax: str | None = None,
    python: PathLike | None = None,
    config: str | None = None,
    tolerance: float | None = None,
    max_time: float = reducing.DEFAULT_MAX_TIME_S,
    env: Mapping[str, str] | None = None,
    options: Mapping[str, OptionValue] | None = None,
    packages: Sequence[str] = (),
    args: Sequence[str] = (),
    timeout: float | None = None,
    memory: str | None = None,
    in_place: bool = False,
    results: PathLike | None = None,
) -> dict[str, Any]:
    """Write a short script with the same bug to `out`. Gives what `reduce --json` prints."""
    request = reducing.ReduceRequest(
        target=find_target(os.fspath(target)),
        out=Path(out),
        good=_text(good),
        bad=_text(bad),
        version=jax,
        python=_text(python),
        config=config,
        tolerance=tolerance,
        max_time=max_time,
        overrides=checked_overrides(
            env or {}, options or {}, packages, args, timeout, memory, in_place
        ),
        results=None if results is None else Path(results),
    )
    if (answer := reducing.reduce(request, lambda event: None)).interrupted:
        raise KeyboardInterrupt
    return _plain(reduction_json(answer))


def load_results(
    results: PathLike | None = None, *, target: str | None = None, jax: str | None = None
) -> list[Record]:
    """Stored runs, oldest first. By default your own, and the reference results."""
    if results is not None and not os.path.isdir(results):
        raise UsageError(f"There is no store at {results}.", "Check the path.")
    newest = load_table().releases[-1].version
    wanted = VersionRanges.parse(jax.replace("latest", newest)) if jax else None
    store = history_store(None if results is None else Path(results))
    records = (r for r in store.records(target and [target]) if target in (None, r["repro"]))
    found = (r for r in records if wanted is None or (r["jax"] and r["jax"] in wanted))
    return sorted(map(_plain, found), key=lambda record: record["started"])
