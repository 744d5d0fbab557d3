"""The environments between two: the old one, with some of its packages as in the new one."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from jaxrepro.diagnose.packages.culprit import Direction, side_after
from jaxrepro.envs.cache import lease
from jaxrepro.envs.environment import Environment
from jaxrepro.envs.inventory import Inventory, Package
from jaxrepro.envs.projects.pinning import exact_build
from jaxrepro.envs.pythons import find_python
from jaxrepro.envs.releases.table import Build
from jaxrepro.envs.resolve import Resolver, Settings, with_more
from jaxrepro.envs.spec import moves_with_jax
from jaxrepro.programs.accelerators import PLUGIN
from jaxrepro.programs.requirements import name_of
from jaxrepro.run.job import Job
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.smallest import Ties, Turn
from jaxrepro.search.tester import Tester

PYTHON = "python"
MAX_NAMED = 3


def is_met(requirement: Requirement, packages: Mapping[str, Package]) -> bool:
    found = packages.get(name_of(requirement))
    return found is not None and requirement.specifier.contains(found.version, prereleases=True)


@dataclass(frozen=True)
class Installed:
    """The packages and the Python that one side has."""

    label: str
    inventory: Inventory
    settings: Settings
    is_rebuilt: bool  # it is the user's own, so a mixture is only a copy of it
    job: Job

    @classmethod
    def of(cls, job: Job) -> Self:
        given = job.environment
        if isinstance(given, Environment):
            return cls(
                given.label, Inventory.of(given), json.loads(job.uv_table or "{}"), True, job
            )
        build = job.installation
        assert isinstance(build, Build)
        with lease(given, timed=job.is_timed) as environment:
            label = build.label if build.exact_python else f"the packages of {build.label}"
            return cls(
                label, Inventory.of(environment), json.loads(given.uv_table or "{}"), False, job
            )

    def only(self, names: Iterable[str]) -> Self:
        packages = self.inventory.packages
        kept = {name: packages[name] for name in sorted(names) if name in packages}
        return replace(self, inventory=replace(self.inventory, packages=kept))

    def version_of(self, name: str) -> str | None:
        package = self.inventory.packages.get(name)
        return self.inventory.python if name == PYTHON else package.version if package else None


@dataclass(frozen=True)
class Mixtures:
    old: Installed
    new: Installed
    direction: Direction = "broke"  # what going from the old one to the new one does

    def turn_of(self, tester: Tester, build: Build) -> Turn:
        """Say which of the two a build behaves like. `Tester.settle` rules out luck later."""
        return self.turn_for(tester.side_of(build, surely=False))

    def turn_for(self, side: Reading) -> Turn:
        if side is Reading.OTHER:
            return Turn.UNKNOWN
        return Turn.AFTER if side is side_after(self.direction) else Turn.BEFORE

    @cached_property
    def changed(self) -> list[str]:
        old, new = (
            {name: package.pin for name, package in end.inventory.packages.items()}
            | {PYTHON: end.inventory.python}
            for end in (self.old, self.new)
        )
        return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))

    @cached_property
    def settings(self) -> Settings:
        """Where packages come from. Any bound on their versions is left out."""
        both = with_more(self.old.settings, self.new.settings)
        return {key: value for key, value in both.items() if not key.endswith("-dependencies")}

    def resolver(self, python: str) -> Resolver:
        return Resolver(find_python(f"=={python}.*"), self.settings)

    def _ties(self) -> Iterator[tuple[str, str]]:
        old, new = self.old.inventory, self.new.inventory
        for name, needs in new.needs(new.packages).items():
            unmet = (r for r in needs if is_met(r, new.packages) and not is_met(r, old.packages))
            yield from ((name, name_of(each)) for each in unmet)
            if f"{old.python}.9" not in SpecifierSet(new.packages[name].requires_python):
                yield name, PYTHON
        for name, needs in old.needs(old.packages).items():
            unmet = (r for r in needs if is_met(r, old.packages) and not is_met(r, new.packages))
            yield from ((name_of(each), name) for each in unmet)
        jaxs = list(filter(moves_with_jax, self.changed))
        yield from ((one, other) for one in jaxs for other in jaxs)
        if old.python != new.python:
            native = {name: each.pin for name, each in old.packages.items() if each.is_native}
            resolver = self.resolver(new.python).with_settings({"no-build-package": [*native]})
            yield from ((PYTHON, name_of(pin)) for pin in resolver.unavailable([*native.values()]))

    @cached_property
    def ties(self) -> Ties:
        """By what the packages declare, and by the wheels that exist for each Python."""
        needs = defaultdict[str, set[str]](set)
        for name, other in self._ties():
            if name in self.changed and other in self.changed:
                needs[name].add(other)
        return Ties(dict(needs))

    def inventory(self, moved: frozenset[str]) -> Inventory:
        old, new = self.old.inventory, self.new.inventory
        stay = {name: each for name, each in old.packages.items() if name not in moved}
        come = {name: each for name, each in new.packages.items() if name in moved}
        python, of_jax = (
            new.python if PYTHON in moved else old.python,
            new if "jax" in moved else old,
        )
        return Inventory(python, stay | come, of_jax.accelerator)

    def label(self, moved: Iterable[str], instead: Mapping[str, str] | None = None) -> str:
        told = (name for name in sorted(moved) if not PLUGIN.fullmatch(name))  # it follows jaxlib
        versions = {name: self.new.version_of(name) for name in told} | dict(instead or {})
        first = sorted(versions, key=lambda name: name not in (instead or ()))[:MAX_NAMED]
        named = [f"{name} {versions[name] or 'removed'}" for name in first]
        more = f" and {len(versions) - len(named)} more" * (len(versions) > len(named))
        return f"{self.old.label} + {', '.join(named)}{more}" if named else self.old.label

    def build(self, moved: frozenset[str]) -> Build:
        mixed = self.inventory(moved)
        pins = {name: Requirement(package.pin) for name, package in mixed.packages.items()}
        settings = self.settings
        if PYTHON in self.changed:
            native = [name for name, package in mixed.packages.items() if package.is_native]
            settings = with_more(settings, {"no-build-package": native})
        return exact_build(pins, mixed.python, settings, self.label(moved))
