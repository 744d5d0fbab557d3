"""What the runs of a program have shown so far, whether or not it amounts to a symptom."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from jaxrepro.diagnose.differences.computations import LineDifference
from jaxrepro.diagnose.differences.difference import Cause, Difference
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.record import Record

MAX_LISTED, MAX_SET_ASIDE = 10, 5
ENDING, COSTS = "how it ends", "its time and memory"


@dataclass(frozen=True)
class Observations:
    good_runs: Sequence[Record] = ()
    bad_runs: Sequence[Record] = ()
    output: Difference | None = None  # the first in what it prints or saves
    compared: Sequence[str] = ()
    left_out: Sequence[str] = ()
    not_judged: Sequence[str] = ()  # it differs, and could not be compared
    set_aside: Sequence[Difference] = ()
    notes: Sequence[str] = ()

    def plus(self, **more: Iterable[Any]) -> Self:
        """Add to the lists of these names, leaving out what they hold already."""
        longer: dict[str, Any] = {
            name: tuple(dict.fromkeys((*getattr(self, name), *items)))
            for name, items in more.items()
        }
        return replace(self, **longer)

    @property
    def not_compared(self) -> list[str]:
        return list(dict.fromkeys((*self.not_judged, *self.left_out)))

    @property
    def doubts(self) -> list[str]:
        """Say why its results cannot be called alike, although no difference was found."""
        undecided = [each for each in self.set_aside if each.cause in (Cause.UNDECIDED, Cause.RARE)]
        # A value that only the program's insides show matters less than what it makes of it.
        shown = [each for each in undecided if not isinstance(each, LineDifference)]
        results = [each for each in self.compared if each not in (ENDING, COSTS)]
        has_outputs = any(not each.startswith("the computations") for each in results)
        doubts = [f"comparing {each}" for each in self.not_judged]
        doubts += [f"judging {each.where}" for each in (shown if has_outputs else undecided)]
        if not results:
            why = "it prints, saves and computes nothing that can be read"
            doubts.append(f"comparing its results, since {why}")
        return list(dict.fromkeys(doubts))

    @property
    def worth_showing(self) -> list[Difference]:
        """List what was set aside, the most doubtful first."""
        order = Cause.UNDECIDED, Cause.RARE, Cause.ROUNDING, Cause.CHANCE, Cause.LIBRARY
        unique = {(each.where, each.shown): each for each in self.set_aside}
        return sorted(unique.values(), key=lambda each: order.index(each.cause))

    def comparison_lines(self, tolerance: float) -> Iterator[str]:
        """Say what was compared, and what was set aside. A long list is cut short."""
        scrub, ordered = Scrubber(), self.worth_showing
        left_out = f" Not compared: {_listed(self.not_compared)}." if self.not_compared else ""
        yield scrub.text(
            f"Compared: {_listed(self.compared)}. Numbers may differ by {tolerance:g} of "
            f"their size; --tolerance sets that.{left_out}"
        )
        for each in ordered[:MAX_SET_ASIDE]:
            values = " against ".join(each.shown)
            yield scrub.text(f"Set aside, since {each.cause}: {each.where}, {values}")
        if rest := ordered[MAX_SET_ASIDE:]:
            yield f"And {len(rest)} more, which --json lists."


def _listed(names: Sequence[str]) -> str:
    shown = list(names)
    if len(shown) > MAX_LISTED:
        shown[MAX_LISTED - 3 : -2] = [f"{len(shown) - MAX_LISTED + 1} more files"]
    return ", ".join(shown)
