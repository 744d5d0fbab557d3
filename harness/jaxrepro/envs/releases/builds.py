"""Builds that are not plain releases: mixed pairs, and jax's Python at a commit."""

from dataclasses import replace

from packaging.version import Version

from jaxrepro.envs.releases.checkout import Checkout
from jaxrepro.envs.releases.table import Build, ReleaseTable
from jaxrepro.programs.accelerators import PLUGIN
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.system.errors import UsageError


def accepts_jaxlib(release: Build, jaxlib: str) -> bool:
    """Check a jaxlib as jax does at import: by its numbers, so a nightly counts as its release."""
    oldest, given, own = (
        Version(version).release
        for version in (release.min_jaxlib or release.jaxlib, jaxlib, release.version)
    )
    return oldest <= given <= own


def with_jaxlib(release: Build, donor: Build) -> Build:
    """Give the release the donor's jaxlib. An accelerator's plugin follows that."""
    if release.requirement("jaxlib") == donor.requirement("jaxlib"):
        return release

    def stays(name: str) -> bool:
        return name != "jaxlib" and not PLUGIN.fullmatch(name)

    def mixed(own: dict[str, str], given: dict[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in own.items() if stays(name)}
        return kept | {name: value for name, value in given.items() if not stays(name)}

    pins = mixed(release.pins, donor.pins)
    if not donor.exact_python:  # a whole environment lists its plugin, and a release does not
        pins |= {name: donor.jaxlib for name in release.pins if not stays(name)}
    return replace(
        release,
        pins=pins,
        sources=mixed(release.sources, donor.sources),
        accelerators=donor.accelerators,
        xla=donor.xla,
        variant=f"jaxlib {donor.jaxlib}",
    )


def at_commit(release: Build, checkout: Checkout, commit: str) -> Build:
    variant = ", ".join(filter(None, (release.variant, f"commit {commit[:10]}")))
    return replace(release, commit=(checkout.path, commit), variant=variant)


def over_jaxlibs(release: Build, donors: ReleaseTable, spec: str) -> list[Build]:
    """Pair one jax with each jaxlib that the SPEC names and it accepts, labelled by the jaxlib."""
    usable = {
        donor.jaxlib: donor
        for donor in reversed(donors.releases)
        if accepts_jaxlib(release, donor.jaxlib)
    }
    versions = sorted(usable, key=Version)
    wanted = VersionRanges.parse(
        spec.replace("latest", versions[-1] if versions else release.jaxlib)
    )
    chosen = [replace(with_jaxlib(release, usable[v]), named=v) for v in versions if v in wanted]
    if not chosen:
        raise UsageError(
            f"jax {release.version} accepts no jaxlib in {spec}.",
            f"It accepts: {', '.join(versions) or 'none of these'}.",
        )
    return chosen
