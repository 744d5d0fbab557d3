"""Turn what a file lists into a whole environment, in which every package has its version."""

import contextlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from jaxrepro.environments.inventory import applies
from jaxrepro.environments.pythons import acceptable_minors, find_python
from jaxrepro.environments.resolve import Resolver, Settings, date_options
from jaxrepro.environments.spec import SLOW_TO_BUILD
from jaxrepro.errors import CannotInstall, UsageError
from jaxrepro.releases.table import Build, load_table
from jaxrepro.requirements import name_of, version_in
from jaxrepro.setups.listing import Listing

_NO_BUILDS = {"no-build-package": list(SLOW_TO_BUILD)}


def _version(pin: Requirement) -> str:
    with contextlib.suppress(ValueError):
        return version_in(pin) or str(parse_wheel_filename((pin.url or "").rpartition("/")[2])[1])
    return "0"


def exact_build(
    pins: Mapping[str, Requirement], python: str, settings: Settings, about: str
) -> Build:
    versions = {name: _version(pin) for name, pin in pins.items()}
    if not {"jax", "jaxlib"} <= versions.keys():
        raise CannotInstall(f"{about} has no jax with a jaxlib that can be installed here.")
    return Build(
        versions["jax"],
        uploaded="",
        requires_python="",
        pins=versions,
        variant=about,
        named=about,
        sources={name: pin.url for name, pin in pins.items() if pin.url},
        exact_python=python,
        uv_table=json.dumps(settings, sort_keys=True) if settings else "",
    )


def _resolver(path: Path, listing: Listing, like: str) -> Resolver:
    """With the first Python that has wheels of its jaxlib and numpy."""
    minors, beside = acceptable_minors(listing.python), ""
    with contextlib.suppress(OSError, ValueError):
        beside = ".".join(path.with_name(".python-version").read_text().strip().split(".")[:2])
    asking, lacking = Resolver(find_python(""), listing.settings, f"install {path}"), list[str]()
    for minor in sorted(minors, key=lambda each: (each != beside, each != like)):
        core = [
            str(each)
            for each in listing.requirements
            if name_of(each) in ("jax", "jaxlib", *SLOW_TO_BUILD) and applies(each, minor)
        ]
        missing = asking.with_settings(_NO_BUILDS).unavailable(core, f"--python-version={minor}")
        if not missing:
            return replace(asking, python=find_python(f"=={minor}.*"))
        lacking = lacking or missing
    raise UsageError(
        f"No Python here can install {', '.join(lacking) or 'what is'} in {path}.",
        "Check those versions. If you still have that environment, name its folder instead.",
    )


def _completed(
    resolver: Resolver, wanted: Sequence[str], listing: Listing, cutoff: str | None
) -> dict[str, Requirement]:
    """What the file leaves open is as of jax's day, if that works. What it pins always stays."""
    preferred = [str(pin) for pin in listing.others if not pin.marker]
    for options in (date_options(cutoff, listing.versions), []):
        with contextlib.suppress(CannotInstall):
            return resolver.resolve(wanted, *options, preferred=preferred)
    # pip lets an environment break its packages' own requirements.
    pins = [text for text in wanted if version_in(Requirement(text))]
    return resolver.with_settings({"override-dependencies": pins}).resolve(wanted)


def pinned_build(
    path: Path, listing: Listing, more: Iterable[str], like: str, say: Callable[[str], None]
) -> Build:
    """`more` are requirements to add unless the file has them. `like` is the Python to prefer."""
    jax = listing.versions.get("jax")
    release = next(
        (r for r in load_table().releases if jax and Version(r.version) == Version(jax)), None
    )
    if release and "jaxlib" not in map(name_of, listing.requirements):
        listing.requirements.append(Requirement(release.requirement("jaxlib")))
    resolver = _resolver(path, listing, like)
    stated = [each for each in listing.requirements if applies(each, resolver.python.version)]
    names = set(map(name_of, stated))
    added = (text for text in more if name_of(text) not in (*names, "jax", "jaxlib"))
    wanted = list(dict.fromkeys((*map(str, stated), *added)))
    missing = resolver.unavailable(wanted)
    if left_out := listing.left_out + [f"{text} (not found for this machine)" for text in missing]:
        say(f"Of {path}, these cannot be installed and are left out: {', '.join(left_out)}.")
    if any(each.startswith("jax ") for each in listing.left_out):
        raise UsageError(
            f"{path} does not say which version its jax is.",
            "Write it with `pip list --format=freeze`, or name the environment's folder.",
        )
    wanted = [text for text in wanted if text not in missing]
    pins = _completed(resolver, wanted, listing, release.cutoff if release else None)
    if "jax" not in pins:
        raise UsageError(f"{path} has no jax.", "Give the list of an environment that runs JAX.")
    if chosen := [
        str(pin) for name, pin in pins.items() if name not in listing.versions and not pin.url
    ]:
        say(f"{path} does not pin these, so they were chosen: {', '.join(chosen)}.")
    return exact_build(pins, resolver.python.minor, listing.settings, str(path))
