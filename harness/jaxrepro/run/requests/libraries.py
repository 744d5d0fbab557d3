"""Turn --library into the target that runs a library's own tests."""

import shlex
from dataclasses import replace

from jaxrepro.envs.libraries.library import Library
from jaxrepro.envs.libraries.source import source_of
from jaxrepro.programs.facts import Config, Facts
from jaxrepro.programs.targets import Target
from jaxrepro.run.job import Overrides
from jaxrepro.run.requests.starting_point import Say
from jaxrepro.system.errors import CannotInstall, UsageError
from jaxrepro.system.hashing import digest

TEST_TIMEOUT_S = 120
# A library that makes warnings errors would lose all its tests to one deprecation at import.
_PYTEST = ("python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-W", "default")


def suite_of(
    library: Library, version: str, overrides: Overrides, say: Say
) -> tuple[Target, Overrides]:
    """Give the target, and the overrides with the library's wheel among them."""
    if overrides.in_place:
        raise UsageError("--in-place would change the library in the cache.", "Leave it out.")
    source = source_of(library, version, say)
    if not (tests := [each for each in library.tests if (source.folder / each).exists()]):
        raise CannotInstall(
            f"The source of {library.name} {version} has none of the tests in its data file.",
            "Name another version, or give a data file of your own.",
        )
    command = shlex.join([*_PYTEST, *library.args, *tests])
    config = Config(env={"JAXREPRO_ONE_IN": str(library.one_in)}, timeout=TEST_TIMEOUT_S)
    target = Target(
        f"{library.name} {version}",
        "library",
        digest(command, source.folder.parent.name),
        Facts(dependencies=("pytest", *library.needs), configs=(config,)),
        command=command,
        library=f"{library.file or library.name}=={version}",
        folder=source.folder,
    )
    return target, replace(overrides, projects=(*overrides.projects, source.project))
