"""Find the fewest changes that turn a result, and the place in a row at which it turns.

Each candidate depends on the answer before it, so these ask through a function, one at a time.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Turn(Enum):
    BEFORE = auto()  # it behaves as with none of the changes
    AFTER = auto()  # as with all of them
    UNKNOWN = auto()


@dataclass(frozen=True)
class Ties:
    """For each change, the others that it cannot be made without."""

    needs: Mapping[str, Collection[str]]

    def closed(self, changes: Iterable[str]) -> frozenset[str]:
        found, pending = set[str](), set(changes)
        while pending:
            found.add(change := pending.pop())
            pending |= set(self.needs.get(change, ())) - found
        return frozenset(found)

    def without(self, changes: frozenset[str], change: str) -> frozenset[str]:
        return frozenset(each for each in changes if change not in self.closed([each]))


def smallest_set(
    order: Sequence[str],
    ties: Ties,
    turn_of: Callable[[frozenset[str]], Turn],
    likely: Sequence[int] = (),
) -> frozenset[str]:
    """Find changes that turn it, and of which none can be dropped. All of `order` must turn it.

    It halves for the last change that is needed, keeps that, and looks for the next one before it.
    The first so many changes are tried first, for each count in `likely`.
    """
    needed, rest = list[str](), list(order)
    while rest and turn_of(ties.closed(needed)) is not Turn.AFTER:
        low, high = 0, len(rest)
        while high - low > 1:
            middle = next((count for count in likely if low < count < high), (low + high) // 2)
            has_turned = turn_of(ties.closed(needed + rest[:middle])) is Turn.AFTER
            low, high = (low, middle) if has_turned else (middle, high)
        needed.append(rest[low])
        del rest[low:]
    found = ties.closed(needed)
    for change in sorted(found):
        if turn_of(fewer := ties.without(found, change)) is Turn.AFTER:
            return smallest_set([each for each in order if each in fewer], ties, turn_of)
    return found


def place_of_turn(
    count: int, turn_of: Callable[[int], Turn], likely: Sequence[int] = (), *, thorough: bool = True
) -> tuple[int, int]:
    """The last place before it and the first after. Nothing is known of any place between them.

    Places that cannot be tested mostly lie together, so it first halves on each side of them. If
    it is not `thorough`, it leaves out those among them.
    """
    before, after, unknown = 0, count - 1, set[int]()
    while untried := [place for place in range(before + 1, after) if place not in unknown]:
        skipped = [place for place in unknown if before < place < after]
        below = [place for place in untried if place < min(skipped, default=after)]
        above = [place for place in untried if place > max(skipped, default=after)]
        if not (places := below or above or untried * thorough):
            break
        place = next((each for each in likely if each in untried), places[len(places) // 2])
        if (turn := turn_of(place)) is Turn.UNKNOWN:
            unknown.add(place)
        else:
            before, after = (before, place) if turn is Turn.AFTER else (place, after)
    return before, after
