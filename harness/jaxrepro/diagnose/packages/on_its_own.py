"""Find the version at which one package breaks a program, where others are tied to its newest."""

import functools
from collections.abc import Collection
from dataclasses import replace

from jaxrepro.diagnose.packages.culprit import PackageChange
from jaxrepro.diagnose.packages.mixtures import PYTHON, Mixtures
from jaxrepro.diagnose.packages.versions import neighbouring_versions, old_side_with, with_version
from jaxrepro.envs.spec import moves_with_jax
from jaxrepro.run.verdict.missing_api import version_stated
from jaxrepro.search.strategies.smallest import Turn
from jaxrepro.search.tester import Tester
from jaxrepro.system.errors import CannotInstall


def _step_alone(
    tester: Tester, mixtures: Mixtures, start: Mixtures, name: str, likely: str | None
) -> PackageChange | None:
    """Try a package's versions in the old side of `start`, for a step where no other moves."""
    build_of = functools.cache(functools.partial(old_side_with, start, name))
    moved = frozenset([name])
    try:
        found = neighbouring_versions(
            tester, mixtures, moved, name, (), likely=likely, build_of=build_of, thorough=False
        )
        if found.stopped_by:
            raise found.stopped_by
        assert found.builds and found.before
        old, new = found.builds
        if _others_moved(found) and name != "jax":
            # The version before it may well run beside what the new one needs.
            old = with_version(mixtures, new, name, found.before)
    except CannotInstall:
        return None
    found = replace(found, builds=(old, new))
    if _others_moved(found):
        return None
    turns = [mixtures.turn_for(tester.side_of(build)) for build in (old, new)]
    return found if turns == [Turn.BEFORE, Turn.AFTER] else None


def on_its_own(
    tester: Tester, mixtures: Mixtures, name: str, involved: Collection[str], messages: str
) -> PackageChange | None:
    """A package's newest version may tie others to it. Look for a step at which it moves alone.

    Its versions are tried in the old side, and in the new one. The new one goes first if another
    changed package is `involved` in the failure, which may then need that package's new version.
    """
    if not (mixtures.old.version_of(name) and mixtures.new.version_of(name)):
        return None
    starts = [mixtures, Mixtures(mixtures.new, mixtures.old)]
    if set(involved) - {name, "jax"}:
        starts.reverse()
    likely = version_stated(name, messages)
    return next(
        filter(None, (_step_alone(tester, mixtures, s, name, likely) for s in starts)), None
    )


def _others_moved(change: PackageChange) -> bool:
    """Whether other packages differ between the two builds that show a change."""
    assert change.builds
    old, new = change.builds
    names = {name for name, _ in old.pins.items() ^ new.pins.items()}
    names |= {PYTHON} if old.exact_python != new.exact_python else set()
    return any(not (change.is_jax and moves_with_jax(n)) for n in names - {change.package})
