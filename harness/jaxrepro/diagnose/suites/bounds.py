"""Find how far down and up from a good release a suite keeps passing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jaxrepro.diagnose.suites.as_cause import label_of
from jaxrepro.diagnose.suites.asking import Answers, Steps, side_by_side
from jaxrepro.diagnose.suites.blame import blame_groups
from jaxrepro.diagnose.suites.changes import broken_tests, find_changes, whole_runs
from jaxrepro.diagnose.suites.results import error_text
from jaxrepro.diagnose.suites.suite import MAX_HELD, Layer, Suite
from jaxrepro.run.job import Job
from jaxrepro.search.driver import Driver
from jaxrepro.search.plans import follow
from jaxrepro.system.errors import JaxreproError


@dataclass
class Bound:
    """The search in one direction. The layer's axis begins at a release that passes."""

    layer: Layer
    far: int  # the place to run the whole suite at next
    limit: int  # the last place that is not known to be out of bounds
    why: str = ""  # the next release does not do
    with_others: list[str] = field(default_factory=list)  # other packages that break it on the way
    is_found: bool = False

    @property
    def last_good(self) -> str:
        return label_of(self.layer.axis[self.limit])

    @property
    def first_bad(self) -> str | None:
        return next(map(label_of, self.layer.axis[self.limit + 1 :]), None)

    def _stop_before(self, place: int, why: str) -> None:
        self.far, self.limit, self.why = place - 1, place - 1, why

    def look(self, answers: Answers) -> Steps[None]:
        """Run the whole suite further and further out, until something breaks or the axis ends."""
        axis = self.layer.axis
        while not (self.is_found or self.layer.changes.placed):
            good, run = yield from whole_runs(answers, axis[0], axis[self.far])
            if isinstance(good, JaxreproError):
                raise good
            if isinstance(run, JaxreproError):
                self._stop_before(self.far, "its requirements cannot be installed")
                continue
            tests = broken_tests(good, run) if self.far else []
            yield from find_changes(answers, axis[: self.far + 1], tests, self.layer.changes)
            if not self.layer.changes.placed:
                self.is_found, self.far = self.far == self.limit, self.limit

    def take_the_nearest_break(self, driver: Driver, answers: Answers) -> None:
        """It is a bound only if it is jax's doing. Another package's is held back."""
        layer = self.layer
        nearest = min(layer.axis.index(group.bad) for group in layer.changes.placed)
        groups = [(answers, g) for g in layer.changes.placed if g.bad == layer.axis[nearest]]
        for group, blamed in blame_groups(driver, groups):
            if not blamed.pins or len(layer.held) >= MAX_HELD:
                self._stop_before(layer.axis.index(group.good) + 1, error_text(group.error))
                self.layer = Layer(layer.axis, held=layer.held)
                return
        self.layer = layer.behind(group, blamed.pins)
        self.with_others.append(f"{' and '.join(blamed.pins)} from jax {label_of(group.bad)}")


@dataclass
class Bounds:
    lower: Bound
    upper: Bound

    @property
    def requirement(self) -> str | None:
        if not (self.lower.is_found and self.upper.is_found):
            return None
        below = f",<{self.upper.first_bad}" if self.upper.first_bad else ""
        return f"jax>={self.lower.last_good}{below}"


def start_bounds(suite: Suite, every: Sequence[Job]) -> Bounds | None:
    """Begin at a release on which the tests of both sides pass. None if there is no such one.

    `every` is the suite on each release, the oldest first.
    """
    breaks, fixes = (layer.changes.placed for layer in suite.layers[:2])
    first = max((suite.axis.index(group.good) for group in fixes), default=0)
    last = min((suite.axis.index(group.good) for group in breaks), default=len(suite.axis) - 1)
    if first > last:
        return None
    anchor = every.index(suite.axis[first if breaks or not fixes else last])
    named = [every.index(suite.axis[0]), every.index(suite.axis[-1])]

    def towards(axis: Sequence[Job], distance: int) -> Bound:
        limit = len(axis) - 1
        return Bound(Layer(axis), distance if distance > 0 else limit, limit)

    down, up = every[anchor::-1], every[anchor:]
    return Bounds(towards(down, anchor - min(named)), towards(up, max(named) - anchor))


def find_bounds(driver: Driver, answers: Answers, bounds: Bounds) -> None:
    while searching := [each for each in (bounds.lower, bounds.upper) if not each.is_found]:
        follow(driver, [answers.plan(side_by_side(each.look(answers) for each in searching))])
        for bound in (each for each in searching if not each.is_found):
            bound.take_the_nearest_break(driver, answers)
