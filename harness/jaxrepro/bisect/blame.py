"""Whether a change between neighbouring releases is jax's or jaxlib's, by mixing the two."""

from dataclasses import dataclass

from jaxrepro.bisect.answer import Blame, Change
from jaxrepro.releases.builds import accepts_jaxlib, with_jaxlib, with_pins_of
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job
from jaxrepro.search.axes.builds import over_builds
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Oracle
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.quota import Confirm

JAX_COMPARE = "https://github.com/jax-ml/jax/compare"
XLA_COMPARE = "https://github.com/openxla/xla/compare"


@dataclass(frozen=True)
class BuildTester:
    """Says which side of a known change some other build is on."""

    driver: Driver
    job: Job
    oracle: Oracle[Reading]
    passes_needed: int

    def side_of(self, build: Build) -> Reading | None:
        axis = over_builds(self.job, [build])
        search = Search(axis, self.oracle, lambda _: Confirm(1, lambda: self.passes_needed))
        self.driver.run(search)
        return search.strategy.result()[0]


def side_after(change: Change) -> Reading:
    return Reading.BAD if change.direction == "broke" else Reading.GOOD


def xla_link(old: Build, new: Build) -> str | None:
    return f"{XLA_COMPARE}/{old.xla}...{new.xla}" if old.xla and new.xla else None


def jax_link(old: Build, new: Build) -> str | None:
    both_tagged = not old.sources and not new.sources
    return f"{JAX_COMPARE}/jax-v{old.version}...jax-v{new.version}" if both_tagged else None


def _changed_dependencies(old: Build, new: Build) -> str:
    names = sorted(new.pins.keys() - {"jax", "jaxlib"})
    changed = (name for name in names if old.pins.get(name) != new.pins[name])
    return ", ".join(
        f"{name} {old.pins.get(name, 'absent')} to {new.pins[name]}" for name in changed
    )


def blame(tester: BuildTester, change: Change) -> Blame:
    old, new, changed = change.before, change.after, side_after(change)
    if old.version == new.version:
        return Blame("jaxlib", f"jax is {old.version} on both sides", xla_link(old, new))
    if not accepts_jaxlib(new, old.jaxlib):
        why = f"jax {new.version} refuses jaxlib {old.jaxlib}, so the two cannot be mixed"
        return Blame(None, why, xla_link(old, new))

    only_jax = f"jax {new.version} with the jaxlib, numpy and scipy of {old.label}"
    side = tester.side_of(with_pins_of(new, old))
    if side is changed:
        return Blame("jax", f"{only_jax} behaves like {new.label}", jax_link(old, new))
    if old.jaxlib != new.jaxlib:
        only_jaxlib = f"jax {new.version} with jaxlib {old.jaxlib}"
        mixed = tester.side_of(with_jaxlib(new, old))
        if mixed is Reading.OTHER:
            return Blame(None, f"{only_jaxlib} fails in another way", xla_link(old, new))
        if mixed is not changed:
            return Blame("jaxlib", f"{only_jaxlib} behaves like {old.label}", xla_link(old, new))
    if side is Reading.OTHER:
        return Blame(
            None, f"it is not jaxlib, but {only_jax} fails in another way", jax_link(old, new)
        )
    moved = _changed_dependencies(old, new) or "the script's other packages"
    return Blame("dependencies", f"it follows neither jax nor jaxlib; also changed: {moved}")
