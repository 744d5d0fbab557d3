"""Tell from requirements which accelerator's build of jax they ask for.

A build is named as jax's extra for it: cuda11, cuda12, cuda13, rocm or tpu. A CUDA build that uses
the machine's own libraries ends in -local.
"""

import re
from collections.abc import Iterable

from packaging.requirements import Requirement

from jaxrepro.programs.requirements import name_of, version_in

LOCAL = "-local"
PLAIN_CUDA = "cuda12"  # what jax[cuda] means
# A plugin holds XLA's compiler for its device, and only works with the jaxlib it was built beside.
PLUGIN = re.compile(r"jax-(cuda\d+|rocm\d+)-(plugin|pjrt)|lib(tpu)(-nightly)?")
_KIND = re.compile(r"cuda\d*|rocm|tpu")


def platform_of(accelerator: str) -> str:
    """Give jax's name for the backend: `cuda`, `rocm` or `tpu`."""
    return re.sub(r"[\d-].*", "", accelerator)


def is_vendors_library(name: str) -> bool:
    return name.startswith(("nvidia-", "cuda-toolkit", "rocm"))


def _build_called(text: str, *, is_local: bool) -> str:
    if not (kind := _KIND.match(text)):
        return ""
    if platform_of(kind[0]) != "cuda":
        return kind[0]
    return (PLAIN_CUDA if kind[0] == "cuda" else kind[0]) + LOCAL * is_local


def accelerator_of_extra(extra: str) -> str:
    return _build_called(extra.lower(), is_local=extra.endswith("local"))


def accelerator_among(requirements: Iterable[Requirement | str]) -> str:
    """Give the build that the requirements ask for, or nothing. Of several, give the newest."""
    wanted = [Requirement(each) if isinstance(each, str) else each for each in requirements]
    has_libraries = any(name_of(each).startswith("nvidia-cudnn") for each in wanted)
    found = [""]
    for each in wanted:
        is_local = not (has_libraries or each.extras)
        if (name := name_of(each)) == "jax":
            found += map(accelerator_of_extra, each.extras)
        elif name == "jaxlib":  # older CUDA builds are a jaxlib like 0.4.20+cuda12.cudnn89
            version = version_in(each) or (each.url or "").replace("%2B", "+")
            found.append(_build_called(version.rpartition("+")[2], is_local=is_local))
        elif plugin := PLUGIN.fullmatch(name):
            found.append(_build_called(plugin[1] or plugin[3], is_local=is_local))
    return max(found, key=lambda each: (each.removesuffix(LOCAL), LOCAL not in each))
