"""Whether a change between neighbouring releases is jax's or jaxlib's, by mixing the two."""

from jaxrepro.diagnose.locate.answer import Blame, Change
from jaxrepro.diagnose.packages.culprit import side_after
from jaxrepro.envs.releases.builds import accepts_jaxlib, with_jaxlib
from jaxrepro.envs.releases.table import Build
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.tester import Tester

JAX_COMPARE = "https://github.com/jax-ml/jax/compare"
XLA_COMPARE = "https://github.com/openxla/xla/compare"


def xla_link(old: Build, new: Build) -> str | None:
    return f"{XLA_COMPARE}/{old.xla}...{new.xla}" if old.xla and new.xla else None


def jax_link(old: Build, new: Build) -> str | None:
    both_tagged = not old.sources and not new.sources
    return f"{JAX_COMPARE}/jax-v{old.version}...jax-v{new.version}" if both_tagged else None


def blame_by_mixing(tester: Tester, change: Change) -> Blame:
    """Run the newer jax with the older jaxlib. The change must be no other package's."""
    old, new = change.before, change.after
    if old.version == new.version:
        return Blame("jaxlib", f"jax is {old.version} on both sides", xla_link(old, new))
    if not accepts_jaxlib(new, old.jaxlib):
        why = f"jax {new.version} refuses jaxlib {old.jaxlib}, so the two cannot be mixed"
        return Blame(None, why, xla_link(old, new))
    mixed = with_jaxlib(change.held[1] if change.held else new, old)
    side = side_after(change.direction) if old.jaxlib == new.jaxlib else tester.side_of(mixed)
    only_jax = f"jax {new.version} with jaxlib {old.jaxlib}"
    if side is Reading.OTHER:
        return Blame(None, f"{only_jax} fails in another way", xla_link(old, new))
    if side is side_after(change.direction):
        return Blame("jax", f"{only_jax} behaves like {new.label}", jax_link(old, new))
    return Blame("jaxlib", f"{only_jax} behaves like {old.label}", xla_link(old, new))
