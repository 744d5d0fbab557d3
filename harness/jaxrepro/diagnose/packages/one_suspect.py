"""Find the version of the one package that a stand-in depends on, in small environments."""

from collections.abc import Collection
from dataclasses import replace

from jaxrepro.diagnose.packages.copies import copies_of
from jaxrepro.diagnose.packages.culprit import Culprits, PackageChange
from jaxrepro.diagnose.packages.hunt import providers
from jaxrepro.diagnose.packages.mixtures import Mixtures
from jaxrepro.diagnose.packages.versions import (
    last_user_of,
    neighbouring_versions,
    old_side_with,
    releases_by_version,
)
from jaxrepro.envs.releases.table import Build
from jaxrepro.search.tester import Tester
from jaxrepro.system.errors import CannotInstall


def _versions(tester: Tester, given: Mixtures, name: str, likely: str | None) -> PackageChange:
    old, new = given.old.version_of(name), given.new.version_of(name)
    if old is None or new is None:
        return PackageChange(name, old, new, given.direction, dropped_by=last_user_of(given, name))
    small, releases = (
        next(copies_of(given, [name], [])),
        releases_by_version() if name == "jax" else {},
    )
    if name not in small.changed:
        raise CannotInstall(f"{name} cannot be installed again.")

    def build_of(version: str) -> Build:
        return releases.get(version) or old_side_with(small, name, version)

    moved = frozenset([name])
    return neighbouring_versions(tester, small, moved, name, (), likely=likely, build_of=build_of)


def version_of_suspect(
    tester: Tester, given: Mixtures, module: str, imported: Collection[str], likely: str | None
) -> Culprits:
    """Search the package of a module with a stand-in's tester.

    The answer's two builds hold all that the program `imported`, so that it can confirm them.
    """
    answer = Culprits()
    for name in providers(given, [module])[:1]:
        found = _versions(tester, given, name, likely)
        is_own = given.old.is_rebuilt or given.new.is_rebuilt
        whole = next(copies_of(given, [name, *imported], answer.notes)) if is_own else given
        if name in whole.changed:
            old, new = (old_side_with(whole, name, v) for v in (found.before, found.after))
            answer.changes.append(replace(found, builds=(old, new)))
    return answer
