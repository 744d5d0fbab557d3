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

from jaxrepro.differences.values import Value, contrast, is_apart, noise_in
from jaxrepro.runner import saved_outputs
from jaxrepro.runner.record import Record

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


@dataclass(frozen=True)
class LineDifference:
    visit: Visit
    index: int  # among the outputs of `last`
    good: Value
    bad: Value | None  # None if the bad side's runs do not agree with each other
    noise: float
    shown: tuple[str, str]
    last: Call  # of the line, on the good side

    @property
    def where(self) -> str:
        return f"the result of {self.last.name}"

    def value_in(self, record: Record) -> Value | None:
        calls = computations_of(record).visits.get(self.visit, [])
        return _result(calls, self.last, self.index)


def _result(calls: Sequence[Call], like: Call, index: int) -> Value | None:
    """Of the visit's last call, if that can stand for `like`."""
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


def _difference_in(
    visit: Visit, goods: Sequence[Sequence[Call]], bads: Sequence[Sequence[Call]], tolerance: float
) -> LineDifference | None:
    last, their_last = goods[0][-1], bads[0][-1]
    if last.outputs == their_last.outputs or last.is_last_saved or their_last.is_last_saved:
        return None
    for index, good in enumerate(last.values(last.outputs)):
        found = [value for calls in bads if (value := _result(calls, last, index))]
        if not good or len(found) < len(bads):
            continue
        if good.form != found[0].form and last.name != their_last.name:
            continue
        repeats = [value for calls in goods[1:] if (value := _result(calls, last, index))]
        noise = noise_in(good, repeats, found[0])
        is_one_call = last.name == their_last.name and len(goods[0]) == len(bads[0]) == 1
        pairs = [(good, each) for each in found]
        if not is_one_call:
            pairs += [(good, each) for each in results_in(bads[0])]
            pairs += [(each, found[0]) for each in results_in(goods[0])]
        is_new = all(is_apart(*pair, tolerance, noise) for pair in pairs)
        if is_new and inputs_agree(goods[0], bads[0], tolerance):
            steady = None if is_apart(found[0], found[-1], tolerance, noise) else found[0]
            return LineDifference(visit, index, good, steady, noise, contrast(good, found[0]), last)
    return None


def first_line_difference(
    good_runs: Sequence[Record], bad_runs: Sequence[Record], tolerance: float
) -> LineDifference | None:
    """The first line whose result differs while its inputs agree."""
    goods, bads = ([computations_of(run).visits for run in runs] for runs in (good_runs, bad_runs))
    for visit in filter(bads[0].__contains__, goods[0]):
        ours, theirs = ([run.get(visit, []) for run in side] for side in (goods, bads))
        if found := _difference_in(visit, ours, theirs, tolerance):
            return found
    return None
