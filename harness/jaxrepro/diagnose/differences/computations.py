"""The computations that a run made at each of the user's lines, and the first that differs.

Releases split eager code into different computations. So it is a line's last result that counts,
and only if the other side computed nothing like it there.
"""

import contextlib
import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxrepro.diagnose.differences.difference import Difference, Runs, Survey, Weighed, weigh
from jaxrepro.diagnose.differences.values import Value, contrast, is_apart
from jaxrepro.run import saved_outputs
from jaxrepro.run.record import Record

Saved = dict[str, Any] | None  # an array as the collector described it


class Visit(NamedTuple):
    """One execution of one line."""

    stack: tuple[tuple[str, int], ...]  # the user's files and lines, the outermost first
    number: int


@dataclass(frozen=True)
class Call:
    folder: Path
    visit: Visit
    name: str
    module: str | None
    inputs: list[Saved] | None = None  # None while it is compiled
    outputs: list[Saved] | None = None  # None until it returns
    made_by: Sequence[str] = ()  # of a compile: the libraries whose code was traced
    is_last_saved: bool = False  # the visit went on unseen

    def values(self, arrays: list[Saved] | None) -> list[Value | None]:
        return [
            Value(
                _numbers(self.folder / each["file"], each["stored"]),
                each["dtype"],
                tuple(each["shape"]),
            )
            if each and each["file"]
            else None
            for each in arrays or []
        ]

    def module_text(self) -> str | None:
        return (self.folder / self.module).read_text() if self.module else None


@functools.lru_cache(maxsize=16)
def _numbers(path: Path, dtype: str) -> Any:
    return np.fromfile(path, dtype)


@dataclass
class Computations:
    visits: dict[Visit, list[Call]] = field(default_factory=dict)  # in the program's order
    compiled: list[Call] = field(default_factory=list)
    unfinished: Call | None = None  # what it was compiling or running when it ended
    was_cut_short: bool = False

    @property
    def calls(self) -> list[Call]:
        return [call for calls in self.visits.values() for call in calls]

    def counterpart(self, other: Call) -> Call | None:
        """The same computation in this run, at best from the same visit."""
        every = (*filter(None, [self.unfinished]), *self.calls, *self.compiled)
        alike = [c for c in every if (c.name, c.visit.stack) == (other.name, other.visit.stack)]
        return min(alike, key=lambda call: call.visit != other.visit, default=None)


@functools.lru_cache(maxsize=8)
def _computations_in(folder: Path) -> Computations:
    found, file = Computations(), folder / "calls.jsonl"
    for line in file.read_text().splitlines() if file.exists() else []:
        with contextlib.suppress(ValueError):  # cut short by a crash
            if (row := json.loads(line)).get("stopped"):
                found.was_cut_short, found.unfinished = True, None
                continue
            visit = Visit(tuple(map(tuple, row.pop("stack"))), row.pop("visit"))
            call = None if row.pop("compiled", False) else Call(folder, visit, **row)
            found.unfinished = call if call and call.outputs is None else None
            if call and call.inputs is None:
                found.compiled.append(call)
            elif call and call.outputs is not None:
                found.visits.setdefault(visit, []).append(call)
    return found


def computations_of(record: Record) -> Computations:
    return _computations_in(saved_outputs.folder_of(record))


def results_in(calls: Sequence[Call]) -> Iterator[Value]:
    return (value for call in reversed(calls) for value in call.values(call.outputs) if value)


def _given_to(calls: Sequence[Call]) -> list[Value]:
    """The inputs that the calls did not compute themselves."""
    made, given = set[str](), []
    for call in calls:
        given += call.values(
            [each for each in call.inputs or [] if each and each["file"] not in made]
        )
        made |= {each["file"] for each in call.outputs or [] if each}
    return list(filter(None, given))


def inputs_agree(good: Sequence[Call], bad: Sequence[Call], tolerance: float) -> bool:
    ours, theirs = _given_to(good), _given_to(bad)
    if [call.name for call in good] != [call.name for call in bad]:
        # Each way of splitting the work brings constants of its own.
        ours, theirs = ([value for value in side if value.shape] for side in (ours, theirs))
    if len(ours) == len(theirs) and not any(map(is_apart, ours, theirs, [tolerance] * len(ours))):
        return True
    fewer, more = sorted((ours, theirs), key=len)
    alike = ([each for each in more if each.shape == value.shape] for value in fewer)
    return all(
        not others or any(not is_apart(value, other, tolerance) for other in others)
        for value, others in zip(fewer, alike, strict=True)
    )


@dataclass(frozen=True, eq=False)
class LineDifference(Difference):
    visit: Visit


def _result(calls: Sequence[Call], like: Call, index: int) -> Value | None:
    """Give a result of the visit's last call, if that can stand for `like`."""
    if calls and len(calls[-1].outputs or []) == len(like.outputs or []):
        return calls[-1].values((calls[-1].outputs or [])[index : index + 1])[0]
    return None


def first_to_differ(
    good: Sequence[Call], bad: Sequence[Call], tolerance: float
) -> tuple[Call, Call]:
    """The first pair of calls to differ, where both sides split the line alike."""
    for ours, theirs in zip(good, bad, strict=False):
        if ours.name != theirs.name:
            break
        pairs = zip(ours.values(ours.outputs), theirs.values(theirs.outputs), strict=False)
        if any(one and other and is_apart(one, other, tolerance) for one, other in pairs):
            return ours, theirs
    return good[-1], bad[-1]


def _is_new(weighed: Weighed, good: Sequence[Call], bad: Sequence[Call], tolerance: float) -> bool:
    """Whether neither side computed anything like the other's value in this visit."""
    if good[-1].name == bad[-1].name and len(good) == len(bad) == 1:
        return True
    if weighed.good.form != weighed.bad.form and good[-1].name != bad[-1].name:
        return False
    pairs = [(weighed.good, each) for each in results_in(bad)]
    pairs += [(weighed.bad, each) for each in results_in(good)]
    return all(is_apart(*pair, tolerance, weighed.noise) for pair in pairs)


def _differences_in(
    visit: Visit, calls: Runs[list[Call]], tolerance: float
) -> Iterator[LineDifference]:
    good, last = calls.good[0], calls.good[0][-1]
    ends = [each[-1] for each in calls.bad if each]
    if all(each.outputs == last.outputs for each in ends) or any(
        each.is_last_saved for each in (last, *ends)
    ):
        return
    for index in range(len(last.outputs or [])):
        result = functools.partial(_result, like=last, index=index)
        if not (weighed := weigh(calls.map(result), tolerance)):
            continue
        bad = calls.bad[weighed.shown_in[0]]
        if _is_new(weighed, good, bad, tolerance) and inputs_agree(good, bad, tolerance):

            def value_in(run: Record, index: int = index) -> Value | None:
                return _result(computations_of(run).visits.get(visit, []), last, index)

            file, line = visit.stack[-1]
            shown = contrast(weighed.good, weighed.bad, tolerance, weighed.noise)
            where = f"the result of {last.name} at {Path(file).name}:{line}"
            yield LineDifference(weighed, where, shown, value_in, visit)


def survey_computations(runs: Runs[Record], tolerance: float) -> Survey:
    """The lines whose results differ while their inputs agree, in the program's order."""
    visits, survey = runs.map(lambda run: computations_of(run).visits), Survey()
    common = [visit for visit in visits.good[0] if visit in visits.bad[0]]
    for visit in common:
        calls = visits.map(lambda run, visit=visit: run.get(visit, []))  # type: ignore[misc]
        survey.differences += _differences_in(visit, calls, tolerance)
    if lines := {visit.stack[-1] for visit in common}:
        survey.compared.append(f"the computations at {len(lines)} of its lines")
    return survey
