"""Choose the accelerator's build for a release, and say which one an environment has."""

import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from packaging.requirements import Requirement

from jaxrepro.envs.environment import Environment
from jaxrepro.envs.releases.table import Build
from jaxrepro.programs.accelerators import (
    LOCAL,
    PLUGIN,
    accelerator_among,
    is_vendors_library,
    platform_of,
)
from jaxrepro.programs.requirements import name_of
from jaxrepro.system.accelerators import has_device, nvidia_driver

ARCHIVE = "https://storage.googleapis.com/jax-releases/jax_cuda_releases.html"
# From https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html
LEAST_DRIVER = {"cuda11": 450, "cuda12": 525, "cuda13": 580}


class Choice(NamedTuple):
    requirements: list[str]  # none if no build can be used
    why_not: str = ""  # the build that was asked for


def _is_from_the_archive(requirements: Iterable[str]) -> bool:
    return any(re.match(r"jaxlib ?==\S*\+cuda", text) for text in requirements)


def archive_settings(requirements: Iterable[str]) -> dict[str, Any]:
    """Give uv the place of the older CUDA builds, if one is required. They are not on PyPI."""
    place = os.environ.get("JAXREPRO_CUDA_ARCHIVE") or ARCHIVE
    return {"find-links": [place]} if _is_from_the_archive(requirements) else {}


def _obstacle(release: Build, build: str) -> str:
    if not (requirements := release.accelerators.get(build)):
        return f"jaxlib {release.jaxlib} has no {build} build"
    if (driver := nvidia_driver()) and int(driver.partition(".")[0]) < LEAST_DRIVER.get(build, 0):
        return f"{build} needs NVIDIA's driver {LEAST_DRIVER[build]} or later, and this is {driver}"
    if _is_from_the_archive(requirements) and not has_device("cuda"):
        return f"the {build} build of jaxlib {release.jaxlib} is not on PyPI, and there is no GPU"
    return ""


def _without_libraries(requirements: list[str]) -> list[str]:
    own = (text for text in requirements if not is_vendors_library(name_of(text)))
    return [re.sub(r"\[.*?\]", "", text, count=1) for text in own]


def choose_build(release: Build, accelerator: str) -> Choice:
    """Choose the build that is asked for, or else the nearest CUDA build that can run here.

    An older one goes first, since a newer one may have dropped the card. The machine's own
    libraries suit only the build that was asked for.
    """
    wanted = accelerator.removesuffix(LOCAL)
    if not (why_not := _obstacle(release, wanted)):
        requirements = release.accelerators[wanted]
        return Choice(requirements if wanted == accelerator else _without_libraries(requirements))
    others = sorted(LEAST_DRIVER, reverse=True) if platform_of(wanted) == "cuda" else []
    usable = [build for build in others if not _obstacle(release, build)]
    nearest = [build for build in usable if build < wanted][:1] or usable[-1:]
    return Choice(release.accelerators[nearest[0]] if nearest else [], why_not)


def accelerator_in(environment: Environment) -> str:
    """Give the accelerator's build that an environment holds, or nothing."""
    for file in environment.prefix.glob("conda-meta/jaxlib-*-cuda*.json"):
        if major := re.search(r"-cuda(\d\d)", file.name):
            return f"cuda{major[1]}"
    names = [n for n in environment.packages if PLUGIN.fullmatch(n) or is_vendors_library(n)]
    built_in = re.search(r"\+[a-z]+\d*", environment.jaxlib or "")
    return accelerator_among([*names, Requirement(f"jaxlib==0{built_in[0] if built_in else ''}")])
