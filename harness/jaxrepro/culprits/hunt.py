"""The search between two environments: the smallest set of changes, then each one's versions."""

from collections.abc import Collection, Iterable

from jaxrepro.culprits.copies import copies_of
from jaxrepro.culprits.culprit import Culprits
from jaxrepro.culprits.judge import Judge
from jaxrepro.culprits.mixtures import PYTHON, Mixtures
from jaxrepro.culprits.versions import neighbouring_versions
from jaxrepro.environments.spec import moves_with_jax
from jaxrepro.errors import CannotInstall
from jaxrepro.runner.record import Record
from jaxrepro.search.strategies.smallest import Turn, smallest_set


def imported_packages(mixtures: Mixtures, runs: Iterable[Record]) -> set[str]:
    modules = {name for run in runs for name in run.get("imports", ())}
    return {n for end in (mixtures.old, mixtures.new) for n in end.inventory.providers_of(modules)}


def _with_known_ends(
    judge: Judge, mixtures: Mixtures, imported: Collection[str], notes: list[str]
) -> Mixtures | None:
    """Mixtures whose two ends behave as the two environments do, if there are such."""
    if not (mixtures.old.is_rebuilt or mixtures.new.is_rebuilt):
        judge.assume(mixtures.build(frozenset()), Turn.BEFORE)
        judge.assume(mixtures.build(frozenset(mixtures.changed)), Turn.AFTER)
        return mixtures
    for copies in copies_of(mixtures, imported, notes):
        old, new = (copies.build(frozenset(moved)) for moved in ((), copies.changed))
        turns = judge.turn_of(new), judge.turn_of(old)
        if turns[0] is Turn.BEFORE:
            turns = judge.turn_of(new, surely=True), turns[1]
        if turns == (Turn.AFTER, Turn.BEFORE):
            return copies
    unlike = mixtures.old if turns[0] is Turn.AFTER else mixtures.new
    notes.append(
        f"A fresh copy of {unlike.label} does not behave as it does, so no package can be named. "
        "The cause may be a local or conda build, a file edited there, or the interpreter itself."
    )
    return None


def _smallest(
    judge: Judge, mixtures: Mixtures, imported: Collection[str], *, jax_first: bool
) -> frozenset[str]:
    def rank(name: str) -> int:
        return (
            0
            if jax_first and moves_with_jax(name)
            else 1
            if name in imported
            else 2 + (name == PYTHON)
        )

    order, ties, tried = sorted(mixtures.changed, key=rank), mixtures.ties, set[frozenset[str]]()
    likely = [sum(rank(name) <= most for name in order) for most in (0, 1)]

    def turn_of(moved: frozenset[str]) -> Turn:
        tried.add(moved)
        return judge.turn_of(mixtures.build(moved))

    def rests_on(found: frozenset[str]) -> set[frozenset[str]]:
        # One that holds it all and did not turn is a sign of luck.
        return {ties.without(found, name) for name in found} | {s for s in tried if s >= found}

    return judge.settle(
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


def _guilty(judge: Judge, mixtures: Mixtures, found: frozenset[str]) -> set[str]:
    """Each was seen to be needed, rather than being there because another requires it."""
    guilty, ties = set(), mixtures.ties
    for name in found:
        going = found - ties.without(found, name)
        is_free_to_go = going <= ties.closed([name])
        is_tied_to_jax = len(set(map(moves_with_jax, going))) > 1
        if (
            is_free_to_go
            and not is_tied_to_jax
            and judge.turn_of(mixtures.build(found - going)) is Turn.BEFORE
        ):
            guilty.add(name)
    return guilty


def find_culprits(
    judge: Judge, given: Mixtures, runs: Iterable[Record], *, between_releases: bool = False
) -> Culprits:
    """`runs` are of the two ends, and say what the program imports."""
    answer, imported = Culprits(), imported_packages(given, runs)
    try:
        if (mixtures := _with_known_ends(judge, given, imported, answer.notes)) is None:
            return answer
        found = _smallest(judge, mixtures, imported, jax_first=between_releases)
    except CannotInstall as trouble:
        answer.notes.append(f"No mixture of the two can be made. {trouble.cause}")
        return answer
    if not found:
        answer.notes.append(
            "It behaves in both ways with the very same packages, so none is named."
        )
        return answer
    if not (guilty := _guilty(judge, mixtures, found)):
        answer.notes.append(
            f"The cause is among these, which could not be tested apart: {_named(mixtures, found)}."
        )
        return answer
    if along := found - guilty:
        answer.notes.append(
            f"These had to move too, and were not tested apart: {_named(mixtures, along)}."
        )
    for name in sorted(guilty):
        if not moves_with_jax(name) or name == min(filter(moves_with_jax, guilty), key=len):
            partners = found - mixtures.ties.without(found, name) - {name}
            searches = not (between_releases and name == "jax")
            answer.changes.append(
                neighbouring_versions(
                    judge, mixtures, found, name, along | partners, searches=searches
                )
            )
    return answer
