"""Where a user's program runs unless it is told otherwise, and what it takes along from there."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from jaxrepro.corpus.targets import Target
from jaxrepro.environments.environment import Environment, existing_environment
from jaxrepro.errors import UsageError
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import Build, load_table
from jaxrepro.requirements import name_of
from jaxrepro.runner.job import Installation, Overrides
from jaxrepro.setups.carry import Packing, needs_more_than_a_release
from jaxrepro.setups.pinning import pinned_build
from jaxrepro.setups.project_files import project_root, read_project
from jaxrepro.workflows.installations import chosen_installations

Say = Callable[[str], None]


def with_jax(places: Iterable[Path | str | None]) -> Environment | None:
    for place in filter(None, places):
        with contextlib.suppress(UsageError):
            if (environment := existing_environment(str(place))).jax:
                return environment
    return None


def users_environment(target: Target) -> Environment | None:
    """The active one if it has jax, and else that in the project's folder."""
    root = None if target.is_ours else project_root(target)
    own = [root / name for name in (".venv", "venv")] if root else []
    return with_jax([*map(shutil.which, ("python", "python3")), *own])


def packing_for(target: Target, overrides: Overrides, say: Say) -> Packing:
    named = (*target.facts.dependencies, *overrides.applied_to(target.facts.configs[0]).packages)
    names = {*map(name_of, named), *(project.name for project in overrides.projects)}
    return Packing(target, names, {project.path for project in overrides.projects}, say)


def carrying(target: Target, overrides: Overrides, say: Say) -> Overrides:
    """With what the program needs beyond a release, from the user's environment or project."""
    if not (target.facts.uses_jax and needs_more_than_a_release(target)):
        return overrides
    carried = packing_for(target, overrides, say).pack(users_environment(target))
    # What the user names is as of each release's day, and so is all else if that is everything.
    has_more = carried.requirements or carried.projects or carried.folders
    named = set(map(name_of, overrides.packages))
    held = (
        {n: v for n, v in carried.held.items() if n not in named} if has_more else target.facts.held
    )
    return replace(overrides, carried=replace(carried, held=held))


def release_named_by(target: Target) -> str | None:
    """A SPEC, if it is a notebook or a report that names one."""
    for version in filter(None, (target.facts.release or "").split(",")):
        try:
            find_release(load_table(), version)
        except UsageError as error:
            raise UsageError(
                f"{target.name} names a release that cannot be run: {error.cause}",
                f"Choose one with --jax. {error.next_step}",
            ) from None
    return target.facts.release


def _has_all(environment: Environment, wanted: Sequence[str], by_name: Sequence[str]) -> bool:
    versions, rules = environment.packages, map(Requirement, wanted)
    return all(name_of(text) in versions for text in (*wanted, *by_name)) and all(
        not rule.url and rule.specifier.contains(versions[name_of(rule)], prereleases=True)
        for rule in rules
    )


def _newest_with(rule: str) -> Build | None:
    releases = reversed(load_table().releases)
    return next((each for each in releases if each.version in Requirement(rule).specifier), None)


def own_installation(
    target: Target, overrides: Overrides, say: Say
) -> tuple[Installation, Overrides] | None:
    """The user's environment, or what the project's lock file or its requirement on jax says."""
    if environment := users_environment(target):
        stated = target.facts.dependencies if target.document else ()
        of_projects = [text for project in overrides.projects for text in project.requirements]
        if _has_all(environment, (*overrides.packages, *stated), of_projects):
            say(f"Starting in your environment, which has jax {environment.jax}.")
            return environment, overrides
        if release := _newest_with(f"jax=={environment.jax}"):
            carried = packing_for(target, overrides, say).pack(environment)
            return release, replace(overrides, carried=carried)
    if target.is_ours or not (root := project_root(target)):
        return None
    project = read_project(root, say)
    if project.lock and "jax" in (listing := project.locked(say)).versions:
        overrides = carrying(target, overrides, say)
        more = (*target.facts.dependencies, *overrides.packages, *overrides.carried.requirements)
        lock = Path(os.path.relpath(project.lock))
        say(f"Starting from {lock}.")
        return pinned_build(lock, listing, more, "", say), overrides
    rules = (text for text in project.requirements if name_of(text) == "jax")
    release = next(map(_newest_with, rules), None)
    return (release, carrying(target, overrides, say)) if release else None


def starting_point(
    target: Target, version: str | None, python: str | None, overrides: Overrides, say: Say
) -> tuple[Installation, Overrides]:
    """By default what the target names, then what the user has, and else the latest release."""
    if version is None and python is None:
        if "," in (version := release_named_by(target) or ""):
            raise UsageError(f"{target.name} names jax {version}.", "Choose one with --jax.")
        if not version and (own := own_installation(target, overrides, say)):
            return own
        version = version or "latest"
    installation, *others = chosen_installations(version, python, overrides)
    if others:
        raise UsageError(f"--jax {version} names several releases.", "Give one.")
    return installation, overrides if python else carrying(target, overrides, say)
