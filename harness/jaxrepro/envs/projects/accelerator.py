"""Decide, once for a command, which accelerator's build a user's program takes to each release."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from jaxrepro.envs.accelerators import accelerator_in
from jaxrepro.envs.environment import Environment
from jaxrepro.envs.project import Carried
from jaxrepro.envs.projects.project_files import (
    ProjectFiles,
    home_folder_of,
    project_root,
    read_project,
)
from jaxrepro.programs.accelerators import (
    LOCAL,
    PLAIN_CUDA,
    accelerator_among,
    is_vendors_library,
    platform_of,
)
from jaxrepro.programs.targets import Target
from jaxrepro.system.accelerators import has_device

_DEVICES = {"cuda": "NVIDIA GPU", "rocm": "AMD GPU", "tpu": "TPU"}
_DOWNLOADS = (
    " The first is 2 to 4 GB to download. Releases share NVIDIA's libraries where their versions "
    "agree, and each download is announced with its size."
)


def _silently(_: str) -> None:
    """Drop a remark on the project's files, which is made where they are needed."""


def lack_of_a_device(accelerator: str) -> str:
    """Say that the machine has no device for this build. Nothing if it has one."""
    platform = platform_of(accelerator)
    return "" if has_device(platform) else f"this machine has no {_DEVICES[platform]}"


def _named_by(
    target: Target, environment: Environment | None, files: ProjectFiles
) -> Iterator[tuple[str, str]]:
    """Give each place that may name a build, with that build. The weightiest comes first."""
    yield target.name, target.facts.accelerator
    if environment:
        yield environment.label, accelerator_in(environment)
        return
    yield "the project", accelerator_among(files.requirements)
    if files.lock:
        yield files.lock.name, accelerator_among(files.locked(_silently).requirements)
    offered = {accelerator_among(group): name for name, group in files.groups.items()}
    # Of several CUDA builds the oldest goes first, since more drivers and cards accept it.
    for build in sorted(filter(None, offered)):
        if not lack_of_a_device(build):
            yield f"the project's `{offered[build]}`", build


def with_accelerator(
    carried: Carried,
    target: Target,
    environment: Environment | None,
    given: Sequence[str],
    variables: Mapping[str, str],
    say: Callable[[str], None],
) -> Carried:
    """Add the accelerator, and the user's versions of its libraries.

    `given` are the requirements in the script's header and after --with. A build there decides.
    """
    root = project_root(target)
    files = read_project(root, _silently) if root else ProjectFiles(home_folder_of(target))
    if not accelerator_among(given):
        named = (each for each in _named_by(target, environment, files) if each[1])
        origin, build = next(named, ("", ""))
        wants_the_cpu = variables.get("JAX_PLATFORMS") == "cpu"
        if not build:
            if has_device("cuda") and not wants_the_cpu:
                say(
                    "Releases get their CPU build, since neither your environment nor your project "
                    f"has another. For the GPU, add --with 'jax[{PLAIN_CUDA}]'."
                )
            return carried
        if why := "JAX_PLATFORMS is cpu" if wants_the_cpu else lack_of_a_device(build):
            say(f"Releases get their CPU build, not the {build} one of {origin}: {why}.")
            return carried
        is_large = platform_of(build) == "cuda" and LOCAL not in build
        say(f"Each release gets its {build} build, as {origin} has.{_DOWNLOADS * is_large}")
        carried = replace(carried, accelerator=build)
    versions = environment.packages if environment else files.locked(_silently).versions
    libraries = {name: version for name, version in versions.items() if is_vendors_library(name)}
    return replace(carried, held=carried.held | libraries, uv_table=files.uv_table)
