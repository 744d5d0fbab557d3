"""Read from a jax release's metadata what each accelerator's build of it consists of."""

from collections.abc import Callable, Iterable

from packaging.requirements import Requirement
from packaging.version import Version

from jaxrepro.envs.releases.index import uploads
from jaxrepro.programs.accelerators import PLUGIN
from jaxrepro.programs.requirements import name_of

# Each build, with jax's extras for it, the best first. A `_pip` extra is a wheel of the archive.
_EXTRAS = {
    "cuda13": ("cuda13",),
    "cuda12": ("cuda12", "cuda12_pip"),
    "cuda11": ("cuda11_pip",),
    "rocm": ("rocm", "rocm7-local"),
    "tpu": ("tpu",),
}


def versions_on_the_index(package: str) -> list[Version]:
    return [each.version for each in uploads(package) if not each.yanked]


def _of_extra(stated: Iterable[Requirement], extra: str, jaxlib: str) -> list[str]:
    """List what the extra adds, with a CUDA plugin pinned to the jaxlib. Not every extra is."""
    found = []
    for each in stated:
        if not each.marker or "extra" not in str(each.marker):
            continue
        if not each.marker.evaluate({"extra": extra}):
            continue
        text, name = str(each).partition(";")[0].strip(), name_of(each)
        if name.startswith("jax-cuda"):
            extras = f"[{','.join(sorted(each.extras))}]" if each.extras else ""
            found += [f"{name}{extras}=={jaxlib}", f"{name.replace('plugin', 'pjrt')}=={jaxlib}"]
        elif name != "jaxlib" or "+" in text:
            found.append(text)
    return list(dict.fromkeys(found))


def accelerator_builds(
    stated: list[Requirement], jaxlib: str, versions_of: Callable[[str], list[Version]]
) -> dict[str, list[str]]:
    """Give the requirements of each build. `stated` are all of jax's own."""

    def was_passed_over(package: str) -> bool:
        """Whether the index went on without this version. The newest may only be late."""
        versions = versions_of(package)
        return Version(jaxlib) not in versions and Version(jaxlib) < max(versions)

    def is_whole(requirements: list[str]) -> bool:
        names = list(map(name_of, requirements))
        has_the_compiler = any(name == "jaxlib" or PLUGIN.fullmatch(name) for name in names)
        plugins = (name for name in names if name.startswith("jax-cuda"))
        return has_the_compiler and not any(map(was_passed_over, plugins))

    builds = {
        build: next(filter(is_whole, (_of_extra(stated, each, jaxlib) for each in extras)), [])
        for build, extras in _EXTRAS.items()
    }
    return {build: requirements for build, requirements in builds.items() if requirements}
