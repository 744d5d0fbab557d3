"""From a package that is a culprit to its two neighbouring versions."""

import functools
from collections.abc import Collection

from packaging.requirements import Requirement
from packaging.version import Version

from jaxrepro.culprits.culprit import PackageChange
from jaxrepro.culprits.judge import Judge
from jaxrepro.culprits.mixtures import PYTHON, Mixtures, is_met
from jaxrepro.environments.inventory import Inventory
from jaxrepro.environments.pythons import PREFERENCE
from jaxrepro.environments.spec import moves_with_jax
from jaxrepro.errors import CannotInstall
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import Build, load_table
from jaxrepro.requirements import name_of
from jaxrepro.search.strategies.smallest import Turn, place_of_turn
from jaxrepro.setups.pinning import exact_build


def _versions_between(
    mixtures: Mixtures, mixed: Inventory, name: str, ends: list[str]
) -> list[str]:
    low, high = sorted(ends, key=Version)
    if name in ("jax", PYTHON):
        known = PREFERENCE if name == PYTHON else [r.version for r in load_table().releases]
        found = sorted((v for v in known if Version(low) < Version(v) < Version(high)), key=Version)
    elif (package := mixed.packages[name]).source or name == "jaxlib":
        found = []
    else:
        wheels_only = {"no-build-package": [name] * package.is_native}
        found = (
            mixtures.resolver(mixed.python)
            .with_settings(wheels_only)
            .versions_between(name, low, high)
        )
    return found if low == ends[0] else found[::-1]


def _build_with(
    mixtures: Mixtures, moved: frozenset[str], name: str, version: str, free: Collection[str]
) -> Build:
    """The mixture with another version of one package. Only those `free` may move for it."""
    mixed = mixtures.inventory(moved)
    pins = {each: package.pin for each, package in mixed.packages.items()}
    chosen = {name: version} if name != PYTHON else {}
    if name == "jax":
        jaxlib = find_release(load_table(), version).jaxlib
        chosen = dict.fromkeys(filter(moves_with_jax, pins), jaxlib) | chosen
    wanted = {each: each if each in free else pin for each, pin in pins.items()}
    wanted |= {each: f"{each}=={its}" for each, its in chosen.items()}
    # Where the user's own environment breaks a requirement, so may this one.
    needs = (each for stated in mixed.needs(pins).values() for each in stated)
    forced = {name_of(each) for each in needs if not is_met(each, mixed.packages)} & pins.keys()
    native = [each for each, package in mixed.packages.items() if package.is_native]
    resolver = mixtures.resolver(version if name == PYTHON else mixed.python).with_settings(
        {"no-build-package": [each for each in native if name in (PYTHON, each) or each in free]}
    )
    found = resolver.with_settings(
        {"override-dependencies": [wanted[n] for n in sorted(forced)]}
    ).resolve(wanted.values(), preferred=(pins[each] for each in free if each in pins))
    whole = {each: Requirement(pin) for each, pin in pins.items()} | found
    label = mixtures.label(moved - chosen.keys(), {name: version})
    return exact_build(whole, resolver.python.minor, resolver.settings, label)


def neighbouring_versions(
    judge: Judge,
    mixtures: Mixtures,
    moved: frozenset[str],
    name: str,
    free: Collection[str],
    *,
    searches: bool = True,
) -> PackageChange:
    """`moved` turns the result, and does not without this package."""
    old, new = mixtures.old.version_of(name), mixtures.new.version_of(name)
    has_more = searches and old and new
    between = (
        _versions_between(mixtures, mixtures.inventory(moved), name, [str(old), str(new)])
        if has_more
        else []
    )
    versions = [old, *between, new]

    @functools.cache
    def build_at(place: int) -> Build:
        if place in (0, len(versions) - 1):
            return mixtures.build(moved if place else mixtures.ties.without(moved, name))
        return _build_with(mixtures, moved, name, between[place - 1], free)

    def turn_at(place: int) -> Turn:
        try:
            return judge.turn_of(build_at(place))
        except CannotInstall:
            return Turn.UNKNOWN

    before, after = judge.settle(
        lambda: place_of_turn(len(versions), turn_at), lambda places: map(build_at, places)
    )
    gap, builds = tuple(between[before : after - 1]), (build_at(before), build_at(after))
    return PackageChange(name, versions[before], versions[after], judge.direction, gap, builds)
