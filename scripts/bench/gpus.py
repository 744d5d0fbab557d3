"""CUDA builds, as far as they can be measured without a GPU."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from packaging.requirements import Requirement

from jaxrepro.envs.build import pins_of
from jaxrepro.envs.cache import disk_use, lease
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import Build, load_table
from jaxrepro.envs.spec import holding, spec_for
from jaxrepro.programs.accelerators import is_vendors_library
from jaxrepro.programs.requirements import name_of, version_in
from jaxrepro.system.errors import CannotInstall
from jaxrepro.system.units import GIB
from scripts.bench.common import Figure, scratch


def has_a_fitting_plugin(release: Build, accelerator: str) -> bool:
    """Resolve the release for a user of that build, against the real index."""
    try:
        pins = map(Requirement, pins_of(spec_for(release, [f"jax[{accelerator}]"]), None))
    except CannotInstall:
        return False
    found = {name_of(pin): version_in(pin) for pin in pins}
    parts = [version for name, version in found.items() if name.startswith(("jaxlib", "jax-cuda"))]
    return parts == [release.jaxlib] * 3 and any("cudnn" in name for name in found)


def cuda_builds() -> Iterator[Figure]:
    releases = select(load_table(), "0.4.23..")
    for accelerator in ("cuda12", "cuda13"):
        with ThreadPoolExecutor(2) as pool:
            fits = list(pool.map(has_a_fitting_plugin, releases, [accelerator] * len(releases)))
        lacking = [each.version for each, fit in zip(releases, fits, strict=True) if not fit]
        measured = f"{sum(fits)} of {len(fits)}" + f"; not {', '.join(lacking)}" * bool(lacking)
        yield Figure(f"Releases that resolve for a {accelerator} user", measured, "all", all(fits))


def cuda_disk() -> Iterator[Figure]:
    """Build ten neighbours in an empty cache, with the NVIDIA versions of a user of the newest."""
    releases, wanted = select(load_table(), "..0.11.2")[:-11:-1], ["jax[cuda12]"]
    with scratch() as folder, mock.patch.dict(os.environ, JAXREPRO_CACHE=str(folder)):
        pins = map(Requirement, pins_of(spec_for(releases[0], wanted), None))
        held = {name_of(p): str(version_in(p)) for p in pins if is_vendors_library(name_of(p))}
        sizes = []
        for release in releases:
            with lease(holding(spec_for(release, wanted), release, held)):
                sizes.append(disk_use() / GIB)
    what = f"Disk for the cuda12 builds of {releases[-1].version}..{releases[0].version}"
    yield Figure(what, f"{sizes[-1]:.1f} GB, and {sizes[0]:.1f} GB for one", "none", True)
