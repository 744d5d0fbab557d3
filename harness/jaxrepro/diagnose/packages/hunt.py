"""The search between two environments: the smallest set of changes, then each one's versions."""

import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain

from jaxrepro.diagnose.packages.copies import copies_of
from jaxrepro.diagnose.packages.culprit import Culprits, side_after
from jaxrepro.diagnose.packages.mixtures import PYTHON, Mixtures
from jaxrepro.diagnose.packages.on_its_own import on_its_own
from jaxrepro.diagnose.packages.versions import neighbouring_versions
from jaxrepro.envs.spec import moves_with_jax
from jaxrepro.run.record import Record
from jaxrepro.run.verdict.missing_api import version_stated
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.smallest import Turn, smallest_set
from jaxrepro.search.tester import Tester
from jaxrepro.system.errors import CannotInstall

MAX_SUSPECTS = 3  # that are tried one by one, before halving


def imported_packages(mixtures: Mixtures, runs: Iterable[Record]) -> set[str]:
    modules = {name for run in runs for name in run.get("imports", ())}
    return {n for end in (mixtures.old, mixtures.new) for n in end.inventory.providers_of(modules)}


def _with_known_ends(
    tester: Tester, mixtures: Mixtures, imported: Collection[str], notes: list[str]
) -> Mixtures | None:
    """Find mixtures whose two ends behave as the two environments do."""
    if not (mixtures.old.is_rebuilt or mixtures.new.is_rebuilt):
        after = side_after(mixtures.direction)
        before = Reading.GOOD if after is Reading.BAD else Reading.BAD
        tester.note_end(mixtures.build(frozenset()), mixtures.old.job, before)
        tester.note_end(mixtures.build(frozenset(mixtures.changed)), mixtures.new.job, after)
        return mixtures
    for copies in copies_of(mixtures, imported, notes):
        old, new = (copies.build(frozenset(moved)) for moved in ((), copies.changed))
        turns = mixtures.turn_of(tester, new), mixtures.turn_of(tester, old)
        if turns[0] is Turn.BEFORE:
            turns = copies.turn_for(tester.side_of(new)), turns[1]
        if turns == (Turn.AFTER, Turn.BEFORE):
            return copies
    unlike = mixtures.old if turns[0] is Turn.AFTER else mixtures.new
    notes.append(
        f"A fresh copy of {unlike.label} does not behave as it does, so no package can be named. "
        "The cause may be a local or conda build, a file edited there, or the interpreter itself."
    )
    return None


def providers(mixtures: Mixtures, modules: Iterable[str]) -> list[str]:
    """List the changed packages that have these top-level modules, in their order."""
    ends = mixtures.old.inventory, mixtures.new.inventory
    having = (sorted(end.providers_of([module])) for module in modules for end in ends)
    return [name for name in dict.fromkeys(chain(*having)) if name in mixtures.changed]


def _smallest(
    tester: Tester, mixtures: Mixtures, imported: Collection[str], suspects: Sequence[str]
) -> frozenset[str]:
    first = list(
        dict.fromkeys((*providers(mixtures, suspects), *["jax"] * ("jax" in mixtures.changed)))
    )

    def rank(name: str) -> int:
        return (
            first.index(name)
            if name in first
            else len(first) + (name not in imported) + (name == PYTHON)
        )

    order, ties, tried = sorted(mixtures.changed, key=rank), mixtures.ties, set[frozenset[str]]()
    likely = [
        *range(1, min(len(first), MAX_SUSPECTS) + 1),
        sum(rank(name) <= len(first) for name in order),
    ]

    def turn_of(moved: frozenset[str]) -> Turn:
        tried.add(moved)
        return mixtures.turn_of(tester, mixtures.build(moved))

    def rests_on(found: frozenset[str]) -> set[frozenset[str]]:
        # One that holds it all and did not turn is a sign of luck.
        fewer, more = {ties.without(found, n) for n in found}, {s for s in tried if s >= found}
        return fewer | more | {frozenset(), frozenset(order)}

    return tester.settle(
        lambda: smallest_set(order, ties, turn_of, likely),
        lambda found: map(mixtures.build, sorted(rests_on(found), key=sorted)),
    )


def _named(mixtures: Mixtures, names: Iterable[str]) -> str:
    return ", ".join(
        f"{name} {mixtures.old.version_of(name) or 'absent'} "
        f"to {mixtures.new.version_of(name) or 'absent'}"
        for name in sorted(names)
        if name == "jax" or not moves_with_jax(name) or "jax" not in mixtures.changed
    )


def _guilty(tester: Tester, mixtures: Mixtures, found: frozenset[str]) -> set[str]:
    """Pick those that were seen to be needed. The rest may only be required by another."""
    guilty, ties = set(), mixtures.ties
    for name in found:
        going = found - ties.without(found, name)
        is_free_to_go = going <= ties.closed([name])
        is_tied_to_jax = len(set(map(moves_with_jax, going))) > 1
        if (
            is_free_to_go
            and not is_tied_to_jax
            and mixtures.turn_of(tester, mixtures.build(found - going)) is Turn.BEFORE
        ):
            guilty.add(name)
    return guilty


def find_culprits(
    tester: Tester,
    given: Mixtures,
    runs: Sequence[Record],
    suspects: Sequence[str] = (),
    *,
    between_releases: bool = False,
) -> Culprits:
    """Find the fewest packages whose change causes the symptom, and the version at which each does.

    `runs` are of the two ends, and say what the program imports. The packages of the modules in
    `suspects` are tried first, and then jax.
    """
    answer, imported = Culprits(), imported_packages(given, runs)
    messages = "\n".join(run["message"] for run in runs)
    try:
        if (mixtures := _with_known_ends(tester, given, imported, answer.notes)) is None:
            return answer
        involved = providers(mixtures, suspects)
        step_of = functools.cache(
            lambda name: on_its_own(tester, mixtures, name, involved, messages)
        )
        likeliest = [n for n in (*involved, "jax") if n in mixtures.changed]
        # If the others cannot run beside its newest version, most mixtures would fail likewise.
        for name in likeliest[:1]:
            moved = mixtures.build(mixtures.ties.closed([name]))
            if mixtures.turn_of(tester, moved) is Turn.UNKNOWN and (alone := step_of(name)):
                return replace(answer, changes=[alone])
        found = _smallest(tester, mixtures, imported, suspects)
    except CannotInstall as trouble:
        answer.notes.append(f"No mixture of the two can be made. {trouble.cause}")
        return answer
    whole = mixtures.build(frozenset(mixtures.changed))
    if not found or mixtures.turn_of(tester, whole) is not Turn.AFTER:
        answer.notes.append(
            "It behaves in both ways with the very same packages, so none is named."
        )
        return answer
    guilty = _guilty(tester, mixtures, found)
    if not guilty:
        suspect = next((name for name in likeliest if name in found), None)
        if suspect and (alone := step_of(suspect)):
            return replace(answer, changes=[alone])
        answer.notes.append(
            f"The cause is among these, which could not be tested apart: {_named(mixtures, found)}."
        )
        return answer
    if along := found - guilty:
        answer.notes.append(
            f"These had to move too, and may have a part in it: {_named(mixtures, along)}."
        )
    for name in sorted(guilty):
        if not moves_with_jax(name) or name == min(filter(moves_with_jax, guilty), key=len):
            partners = found - mixtures.ties.without(found, name) - {name}
            searches = not (between_releases and name == "jax")
            answer.changes.append(
                neighbouring_versions(
                    tester,
                    mixtures,
                    found,
                    name,
                    along | partners,
                    searches=searches,
                    likely=version_stated(name, messages),
                )
            )
            if answer.changes[-1].stopped_by:
                break
    return answer
