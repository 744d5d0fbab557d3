"""Decide whether a stored run still speaks for a script as it is today."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from packaging.requirements import Requirement

from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config
from jaxrepro.programs.requirements import name_of
from jaxrepro.programs.targets import Target
from jaxrepro.run.job import recipe
from jaxrepro.run.record import Record

MAX_ADDED = 4  # the recipes to try double with each


@dataclass(frozen=True)
class CurrentRuns:
    """The runs of today's code and configuration, as a set that a record may be `in`.

    A dependency that was declared after a run does not outdate it, if the run had that package
    at a version that the declaration allows: declaring it would have changed nothing.
    """

    target: Target
    config: Config

    @cached_property
    def recipe(self) -> str:
        return recipe(self.target, self.config)

    @cached_property
    def _declared_since(self) -> dict[str, list[Requirement]]:
        """For each recipe that the script had with fewer dependencies, those that it lacked."""
        declared = self.target.facts.dependencies
        plain = [text for text in declared if _is_plain(Requirement(text))]
        found = {}
        for count in range(1, MAX_ADDED + 1):
            for added in combinations(plain, count):
                before = tuple(text for text in declared if text not in added)
                target = replace(self.target, facts=replace(self.target.facts, dependencies=before))
                found[recipe(target, self.config)] = list(map(Requirement, added))
        return found

    def __contains__(self, record: Record) -> bool:
        if record["recipe"] == self.recipe:
            return True
        if (added := self._declared_since.get(record["recipe"])) is None:
            return False
        if record["outcome"] == Outcome.SKIP and not record["packages"]:
            return True  # it was left out before anything was installed
        return all(_is_among(requirement, record["packages"]) for requirement in added)


def _is_plain(requirement: Requirement) -> bool:
    """Whether a list of names and versions can show that it was met."""
    return not (requirement.extras or requirement.url or requirement.marker)


def _is_among(requirement: Requirement, packages: dict[str, str]) -> bool:
    version = packages.get(name_of(requirement))
    return version is not None and requirement.specifier.contains(version, prereleases=True)
