"""Find the release that brought a group's error, with one of its tests, and check it on more."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from jaxrepro.diagnose.suites.asking import Answers, Steps, side_by_side
from jaxrepro.diagnose.suites.groups import Group, grouped
from jaxrepro.diagnose.suites.results import are_alike, fails, passes
from jaxrepro.run.job import Job
from jaxrepro.run.record import TestResult
from jaxrepro.run.verdict.missing_api import version_stated


def _result(answers: Answers, group: Group, job: Job, test: str) -> TestResult | None:
    return answers.latest(job, test, in_company=group.in_company)


def _breaks(answers: Answers, group: Group, test: str, old: Job, new: Job) -> bool:
    before, after = (_result(answers, group, job, test) for job in (old, new))
    return fails(after) and not are_alike(before, after)


def _next_place(axis: Sequence[Job], left: Sequence[int], stated: str | None) -> int:
    """Try the release that the error names, and the one before it. Otherwise halve."""
    named = (place for place, job in enumerate(axis) if job.environment.jax == stated)
    likely = (each for place in named for each in (place, place - 1) if each in left)
    return next(likely, left[len(left) // 2])


def _first_break(answers: Answers, group: Group, axis: Sequence[Job]) -> Steps[tuple[int, int]]:
    """Give the two places between which the quickest test first fails in a new way."""
    low, high, untestable, test = 0, len(axis) - 1, set[int](), group.sample[0]
    stated = version_stated("jax", group.error.get("message", ""))
    while left := [place for place in range(low + 1, high) if place not in untestable]:
        yield [group.ask(job := axis[place := _next_place(axis, left, stated)], [test])]
        result = _result(answers, group, job, test)
        if _breaks(answers, group, test, group.good, job):
            high = place
        elif passes(result) or fails(result):
            low = place
        else:
            untestable.add(place)
    return low, high


def edges_of(answers: Answers, group: Group) -> Steps[list[Group]]:
    """Give groups between whose two sides no release is left that can be tested.

    There are several if its tests broke at different releases, or one of them broke twice.
    """
    axis = [group.good, *group.between, group.bad]
    low, high = yield from _first_break(answers, group, axis)
    if (low, high) == (0, len(axis) - 1):
        return [group]

    def part(start: int, end: int) -> Group:
        return replace(group, good=axis[start], bad=axis[end], between=axis[start + 1 : end])

    def agrees(test: str) -> bool:
        first, before, after, last = (_result(answers, group, axis[p], test) for p in places)
        return are_alike(first, before) and are_alike(after, last)

    places = 0, low, high, len(axis) - 1
    inner = [axis[place] for place in (low, high) if 0 < place < len(axis) - 1]
    yield [group.ask(job, group.sample) for job in inner]
    if all(map(agrees, group.sample)):
        return [part(low, high)]
    yield [group.ask(job, group.tests) for job in inner]

    def broken_in(span: Group) -> list[Group]:
        tests = (t for t in group.tests if _breaks(answers, group, t, span.good, span.bad))
        return grouped(answers, tests, span)

    others = [*broken_in(part(0, low)), *broken_in(part(high, len(axis) - 1))]
    found = yield from side_by_side(edges_of(answers, each) for each in others)
    return [*broken_in(part(low, high)), *chain(*found)]
