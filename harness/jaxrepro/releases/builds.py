"""Builds that are not plain releases: mixed pairs, and jax's Python at a commit."""

from dataclasses import replace

from packaging.version import Version

from jaxrepro.errors import UsageError
from jaxrepro.releases.checkout import Checkout
from jaxrepro.releases.spec import VersionRanges
from jaxrepro.releases.table import Build, ReleaseTable


def accepts_jaxlib(release: Build, jaxlib: str) -> bool:
    """As jax checks it at import: by the numbers alone, so a nightly counts as its release."""
    oldest, given, own = (
        Version(version).release
        for version in (release.min_jaxlib or release.jaxlib, jaxlib, release.version)
    )
    return oldest <= given <= own


def with_jaxlib(release: Build, donor: Build) -> Build:
    if release.requirement("jaxlib") == donor.requirement("jaxlib"):
        return release
    sources = {name: url for name, url in release.sources.items() if name != "jaxlib"}
    return replace(
        release,
        pins=release.pins | {"jaxlib": donor.jaxlib},
        sources=sources | {name: url for name, url in donor.sources.items() if name == "jaxlib"},
        xla=donor.xla,
        variant=f"jaxlib {donor.jaxlib}",
    )


def at_commit(release: Build, checkout: Checkout, commit: str) -> Build:
    variant = ", ".join(filter(None, (release.variant, f"commit {commit[:10]}")))
    return replace(release, commit=(checkout.path, commit), variant=variant)


def over_jaxlibs(release: Build, donors: ReleaseTable, spec: str) -> list[Build]:
    """One jax with each jaxlib that the SPEC names and it accepts, labelled by the jaxlib."""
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
