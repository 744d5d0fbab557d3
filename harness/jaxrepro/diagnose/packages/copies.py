"""Copy the user's own environments, since a mixture can only be made of what we can install."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from jaxrepro.diagnose.packages.mixtures import Installed, Mixtures
from jaxrepro.programs.requirements import name_of


def _installable(
    mixtures: Mixtures, end: Installed, names: set[str], notes: list[str]
) -> Installed:
    if not end.is_rebuilt:
        return end.only(names)
    packages = end.only(names).inventory.packages
    local = {name for name, package in packages.items() if package.folder}
    pins = [package.pin for package in packages.values() if package.can_be_installed]
    missing = set(map(name_of, mixtures.resolver(end.inventory.python).unavailable(pins)))
    missing |= {name for name, package in packages.items() if not package.can_be_installed} - local
    whys = {
        "The same local folder stands in on both sides for": local,
        "These cannot be installed again, and were left out of the mixtures:": missing,
        "PyPI's builds stand in for conda's of": {n for n, p in packages.items() if p.by_conda}
        - missing,
    }
    for why, named in whys.items():
        if named and (note := f"{why} {', '.join(sorted(named))}.") not in notes:
            notes.append(note)
    return end.only(names - local - missing)


def copies_of(
    mixtures: Mixtures, imported: Collection[str], notes: list[str]
) -> Iterator[Mixtures]:
    """First of what the program imported and what that depends on, and then of everything."""
    ends = mixtures.old, mixtures.new
    used = {name for end in ends for name in end.inventory.needs({*imported, "jax", "jaxlib"})}
    everything = {name for end in ends for name in end.inventory.packages}
    for names in [used] + [everything] * (used != everything):
        old, new = (_installable(mixtures, end, names, notes) for end in ends)
        yield replace(mixtures, old=old, new=new)
