"""From --good and --bad to two installations: releases, environments, or what files list."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from jaxrepro.corpus.targets import Target
from jaxrepro.environments.cache import lease
from jaxrepro.environments.environment import Environment, existing_environment
from jaxrepro.environments.spec import spec_for
from jaxrepro.errors import UsageError
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import Build, load_table
from jaxrepro.requirements import name_of
from jaxrepro.runner.job import Installation, Overrides
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.setups.listing import Listing
from jaxrepro.setups.lock_files import read_listing
from jaxrepro.setups.pinning import pinned_build
from jaxrepro.setups.project_files import LOCKS
from jaxrepro.workflows.starting_point import Say, carrying, own_installation, packing_for


def names_a_release(text: str) -> bool:
    """A folder called v1 is an environment, although that also reads as a version."""
    if os.path.exists(text):
        return text in (release.version for release in load_table().releases)
    try:
        Version(text)
    except InvalidVersion:
        return text.strip().lower() == "latest"
    return True


def _is_release(end: object) -> bool:
    return isinstance(end, Build) and not end.exact_python


@dataclass(frozen=True)
class Ends:
    good: Installation
    bad: Installation
    overrides: Overrides

    @property
    def are_releases(self) -> bool:
        return _is_release(self.good) and _is_release(self.bad)

    @property
    def labels(self) -> tuple[str, str]:
        scrub = Scrubber()
        good, bad = (
            "jax " * (_is_release(end) and not self.are_releases) + scrub.text(end.label)
            for end in (self.good, self.bad)
        )
        return good, bad


def _is_interpreter(path: Path) -> bool:
    if path.is_dir():
        return os.path.lexists(path / "bin/python")
    return os.access(path, os.X_OK) and path.name.startswith(("python", "pypy"))


def _opened(flag: str, text: str) -> Installation | tuple[Path, Listing]:
    if names_a_release(text):
        return find_release(load_table(), text)
    path = Path(os.path.expanduser(text if os.path.lexists(text) else shutil.which(text) or text))
    if os.path.isdir(path) and not _is_interpreter(path):  # a project's folder
        inside = (path / name for name in (".venv", *LOCKS, "requirements.txt"))
        path = next(filter(os.path.exists, inside), path)
    if text and os.path.exists(path) and _is_interpreter(path):
        if not (environment := existing_environment(str(path.absolute()), flag)).jax:
            raise UsageError(f"{flag} {text} has no jax.", "Name an environment that runs JAX.")
        return replace(environment, label=text)
    if not os.path.exists(path) or path.is_dir():
        raise UsageError(
            f"{flag} {text!r} is not a jax version, an environment or a file.",
            "Give a release, a virtual environment, a requirements file or a lock file.",
        )
    return path, read_listing(path)


def _python_of(end: object) -> str:
    if isinstance(end, Environment):
        return end.python_minor
    return end.exact_python if isinstance(end, Build) else ""


def _pinned(
    given: list[Installation | tuple[Path, Listing]], more: tuple[str, ...], say: Say
) -> list[Installation]:
    """A file says nothing of Python, so it gets the other side's if it can."""
    ends = given[:]
    for side, end in enumerate(given):
        if isinstance(end, tuple):
            ends[side] = pinned_build(*end, more, _python_of(ends[1 - side]), say)
    return [end for end in ends if not isinstance(end, tuple)]


def _with_carried(
    target: Target, ends: list[Installation], projects: list[Path], overrides: Overrides, say: Say
) -> Overrides:
    """A release gets the packages of its day. Versions are for the search to vary."""
    packing = packing_for(target, overrides, say)
    for root in projects:
        packing.add_project(root, with_needs=False)
    end = max(
        reversed(ends), key=lambda each: (isinstance(each, Environment), not _is_release(each))
    )
    with ExitStack() as held:
        if isinstance(end, Build):
            built = lease(spec_for(end), on_build=lambda spec: say(f"installing {spec.title}"))
            end = replace(held.enter_context(built), label=end.label)
        carried = packing.from_environment(end)
    if any(map(_is_release, ends)):
        packing.tell(carried, end.label, with_versions=False)
    return replace(overrides, carried=replace(carried, held={}))


def open_ends(target: Target, good: str, bad: str | None, overrides: Overrides, say: Say) -> Ends:
    """With no `bad`, that is what the user has now."""
    if not target.facts.uses_jax:
        raise UsageError(f"{target.name} runs without jax.", "Leave out --good and --bad.")
    given = [_opened("--good", good)]
    if bad is not None:
        given.append(_opened("--bad", bad))
    elif own := own_installation(target, overrides, say):
        given.append(own[0])
    else:
        raise UsageError(
            "A comparison needs both --good and --bad, since no environment with jax is active.",
            "Activate the one in which it goes wrong, or name that with --bad.",
        )
    if given[0] == given[1]:
        raise UsageError(f"--good and --bad are both {good}.", "Name two different ones.")
    listings = [end[1] for end in given if isinstance(end, tuple)]
    more = (*target.facts.dependencies, *overrides.applied_to(target.facts.configs[0]).packages)
    ends = _pinned(given, more, say)
    if all(map(_is_release, ends)):
        return Ends(ends[0], ends[1], carrying(target, overrides, say))
    if len(listings) == 2:
        # What only one side lacks may be the very fault, so that is not added.
        have = {name for end in ends if isinstance(end, Build) for name in end.pins}
        needed = packing_for(target, overrides, say).surely_needed()
        if lacking := tuple(text for text in needed if name_of(text) not in have):
            say(f"Neither file has {', '.join(lacking)}, which the program imports.")
            ends = _pinned(given, more + lacking, say)
    projects = [root for listing in listings[::-1] for root in listing.projects]
    return Ends(ends[0], ends[1], _with_carried(target, ends, projects, overrides, say))
