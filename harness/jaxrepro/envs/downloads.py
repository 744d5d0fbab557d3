"""Work out how much of an accelerator's build is still to be downloaded."""

import contextlib
import threading

from packaging.requirements import Requirement

from jaxrepro.envs.build import pins_of
from jaxrepro.envs.cache import cached_packages
from jaxrepro.envs.releases.index import wheel_size
from jaxrepro.envs.spec import EnvSpec
from jaxrepro.programs.accelerators import LOCAL, PLUGIN, is_vendors_library
from jaxrepro.programs.requirements import name_of, version_in
from jaxrepro.system.errors import Trouble
from jaxrepro.system.units import GIB


def download_notice(spec: EnvSpec, stop: threading.Event | None) -> str | None:
    """Say what an accelerator's build will download. Nothing if that is small, or is not known."""
    if not spec.accelerator or spec.accelerator.endswith(LOCAL):
        return None
    with contextlib.suppress(Trouble):  # the install meets it too, and says why
        pins = {(name_of(pin), version_in(Requirement(pin))) for pin in pins_of(spec, stop)}
        size = sum(
            wheel_size(name, version)
            for name, version in pins - cached_packages()
            if version and (PLUGIN.fullmatch(name) or is_vendors_library(name))
        )
        return f"Downloading {size / GIB:.1f} GB for {spec.title}." if size > GIB / 20 else None
    return None
