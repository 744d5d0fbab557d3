"""Find the edges between good and bad candidates on an ordered axis, flaky failures included."""

import functools
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jaxrepro.search.stats.passes import allowed_risk
from jaxrepro.search.stats.posterior import Edge, Floats, Posterior
from jaxrepro.search.strategies.base import Reading, Strategy

# Before "it never fails": a short range is gone over again, in case the failure is flaky.
MIN_RUNS_FOR_NEVER = 20
TRUST_IN_THE_USER = 20  # the odds that a build which was given as bad is so
FAILURES_FOR_A_RATE = 6
MAX_TRIES_OF_A_SUSPECT = 60
MAX_FUTURES = 10
LEAST_CHANCE_OF_USE = 0.2  # a run that is less likely to be needed is not started
# Candidates to try first, each with whether it should fail. They are never taken as evidence.
Hints = tuple[tuple[int, bool], ...]


class Tally(NamedTuple):
    good: int = 0
    bad: int = 0
    other: int = 0

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> "Tally":
        return cls(*map(readings.count, Reading))

    def plus(self, reading: Reading) -> "Tally":
        return Tally(
            self.good + (reading is Reading.GOOD),
            self.bad + (reading is Reading.BAD),
            self.other + (reading is Reading.OTHER),
        )

    @property
    def runs(self) -> int:
        return self.good + self.bad + self.other

    @property
    def testable(self) -> bool:
        """A build that only now and then fails in another way still counts."""
        return bool(self.bad) or self.other <= 2 * self.good


@functools.cache
def coarse_to_fine(count: int) -> tuple[int, ...]:
    """The newest, the oldest, the middle, the quarters, and so on."""
    order = list(dict.fromkeys((count - 1, 0)))
    spans = deque([(0, count - 1)])
    while spans:
        low, high = spans.popleft()
        if high - low > 1:
            order.append(middle := (low + high) // 2)
            spans += [(middle, high), (low, middle)]
    return tuple(order)


@dataclass(frozen=True)
class Belief:
    """What some readings say, and what would be worth running next."""

    tallies: tuple[Tally, ...]
    confidence: float
    suspect: int | None = None  # the candidate that the user says is bad
    try_all: bool = False
    hints: Hints = ()
    is_certain: bool = False  # a bad build fails in every run

    def after(self, index: int, reading: Reading) -> "Belief":
        tallies = list(self.tallies)
        tallies[index] = tallies[index].plus(reading)
        return _shared(replace(self, tallies=tuple(tallies)))

    @functools.cached_property
    def testable(self) -> list[int]:
        return [index for index, tally in enumerate(self.tallies) if tally.testable]

    @functools.cached_property
    def posterior(self) -> Posterior | None:
        passes, failures = ([self.tallies[i][side] for i in self.testable] for side in (0, 1))
        return Posterior(failures, passes, is_certain=self.is_certain) if any(failures) else None

    def edges(self) -> list[Edge]:
        """List the edges by index among all candidates, so that one can span untestable ones."""
        found = self.posterior.edges(self.confidence) if self.posterior else []
        return [
            replace(edge, before=self.testable[edge.before], after=self.testable[edge.after])
            for edge in found
        ]

    def likeliest_bad(self) -> set[int]:
        flags = self.posterior.likeliest_bad() if self.posterior else []
        return {index for index, bad in zip(self.testable, flags, strict=False) if bad}

    @functools.cached_property
    def _prospects(self) -> tuple[Floats, Floats]:
        """For a run of each candidate, the bits that it tells and the chance that it fails."""
        bits, chance = np.zeros(len(self.tallies)), np.full(len(self.tallies), 0.1)
        if self.posterior:
            bits[self.testable], chance[self.testable] = self.posterior.prospects()
        elif not any(tally.runs for tally in self.tallies):
            chance[:] = 0.5 if self.suspect is None else 0.9
        # A run that ends in some other way tells nothing.
        return bits * [1 - t.other / (t.runs + 1) for t in self.tallies], chance

    def futures(self, index: int) -> list[tuple["Belief", float]]:
        chance = self._prospects[1][index]
        if not self.tallies[index].runs:
            chance = dict(self.hints).get(index, chance)
        both = (Reading.BAD, chance), (Reading.GOOD, 1 - chance)
        return [(self.after(index, reading), share) for reading, share in both if share > 0.01]

    @functools.cached_property
    def worth(self) -> Floats | None:
        """Of a run of each candidate, in bits. None once the answer is sure enough."""
        order = coarse_to_fine(len(self.tallies))
        untried = next((index for index in order if not self.tallies[index].runs), None)
        if self.posterior is None:
            return self._only(self._hunt(untried))
        # The ends of what can be tested, which move inwards past candidates that cannot.
        for end in (self.testable[-1], self.testable[0]):
            if not self.tallies[end].runs:
                return self._only(end)
        if untried is not None and (self.try_all or not any(t.good for t in self.tallies)):
            return self._only(untried)
        overrules = self.suspect in self.testable and self.suspect not in self.likeliest_bad()
        risk = allowed_risk(self.confidence) / (TRUST_IN_THE_USER if overrules else 1)
        if 1 - self.posterior.confidence <= risk:
            # "It fails everywhere" is said only of what was seen to.
            unseen = (i for i in order if self.tallies[i].testable and not self.tallies[i].bad)
            return self._only(next(unseen, None) if all(self.posterior.likeliest_bad()) else None)
        bits, bad = self._prospects[0], [tally for tally in self.tallies if tally.bad]
        for hint, _ in self.hints:
            if not self.tallies[hint].runs and bits[hint] > 0:
                return self._only(hint)
        # Knowing the rate pays off only over several runs, which looking one ahead cannot see.
        lacks_a_rate = sum(tally.bad for tally in bad) < FAILURES_FOR_A_RATE
        if lacks_a_rate and self.tallies[bits.argmax()].good > 2 * sum(t.runs for t in bad):
            return self._only(self.tallies.index(bad[0]))
        return np.where(bits == 0, 0, np.maximum(bits, 1e-9))

    def _only(self, index: int | None) -> Floats | None:
        return None if index is None else (np.arange(len(self.tallies)) == index).astype(float)

    def _hunt(self, untried: int | None) -> int | None:
        """Look for a first failure."""
        runs = sum(self.tallies[index].runs for index in self.testable)
        if self.suspect in self.testable:
            tries = self.tallies[self.suspect].runs
            if tries < MAX_TRIES_OF_A_SUSPECT and (untried is None or tries <= 3 * (runs - tries)):
                return self.suspect
        if untried is not None or runs >= MIN_RUNS_FOR_NEVER:
            return untried
        return min(reversed(self.testable), key=lambda i: self.tallies[i].runs, default=None)


@functools.lru_cache(maxsize=1024)
def _shared(belief: Belief) -> Belief:
    """Give an equal belief from before, with its sums already done."""
    return belief


class Edges(Strategy[Reading]):
    """Runs in flight may end either way. Each new one is the best over those possible futures."""

    confirms_alone = True

    def __init__(
        self,
        confidence: float,
        suspect: int | None = None,
        try_all: bool = False,
        hints: Hints = (),
        costs: Callable[[], Sequence[float]] = lambda: [1],
        is_certain: bool = False,
    ) -> None:
        self._belief = Belief((), confidence, suspect, try_all, hints, is_certain)
        self._costs = costs

    def start(self, readings: Sequence[Sequence[Reading]]) -> None:
        self._belief = replace(self._belief, tallies=tuple(map(Tally.of, readings)))

    def ask(self, count: int, pending: Sequence[int]) -> list[int]:
        if self.is_finished:
            return []
        futures, chosen, costs = {self._belief: 1.0}, list(pending), self._costs()
        for step in range(len(pending) + count):
            if step:
                merged = Counter[Belief]()
                for belief, weight in futures.items():
                    for future, share in belief.futures(chosen[step - 1]):
                        merged[future] += weight * share  # type: ignore[assignment]
                futures = dict(merged.most_common(MAX_FUTURES))
            if step >= len(pending):
                open_ = [(b.worth, weight) for b, weight in futures.items() if b.worth is not None]
                if sum(w for _, w in open_) < LEAST_CHANCE_OF_USE * sum(futures.values()):
                    break
                chosen.append(
                    int(np.argmax(sum(worth * w for worth, w in open_) / np.array(costs)))
                )
        return chosen[len(pending) :]

    def tell(self, candidate: int, reading: Reading) -> None:
        self._belief = self._belief.after(candidate, reading)

    def result(self) -> Belief:
        return self._belief

    @property
    def is_finished(self) -> bool:
        return self._belief.worth is None

    def can_do_without(self, candidate: int) -> bool:
        # A hang outlasts a pass, so to cancel runs on the good side would hide flaky failures.
        return self.is_finished and candidate in self._belief.likeliest_bad()

    def may_rest_on(self, candidate: int) -> bool:
        beside = self._belief.tallies[max(candidate - 1, 0) : candidate + 2]
        return (candidate, True) in self._belief.hints or any(t.good and not t.bad for t in beside)

    def rests_on(self) -> list[int]:
        """Give each edge's bad side, or else the outermost failures; and all that were neither."""
        tallies = self._belief.tallies
        spans = [range(edge.before, edge.after + 1) for edge in self._belief.edges()]
        failed = [index for index, tally in enumerate(tallies) if tally.runs > tally.good]
        ends = sorted({*failed[:1], *failed[-1:]}) if self.is_finished else []
        bad = [index for span in spans for index in span] or ends
        return bad + [i for i, tally in enumerate(tallies) if tally.other and self.is_finished]
