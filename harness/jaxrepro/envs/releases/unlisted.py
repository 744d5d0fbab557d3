"""Find a release that the package index has and the table lacks, and remember it in the cache."""

import contextlib
from pathlib import Path

from packaging.version import Version

from jaxrepro.envs.releases.index import is_offline, uploads
from jaxrepro.envs.releases.refresh import could_be_added, with_uploads
from jaxrepro.envs.releases.table import ReleaseTable, read_table, save_table
from jaxrepro.system import paths
from jaxrepro.system.errors import Trouble

PATIENCE_S = 5.0  # a mistyped version waits this long for an index that does not answer


def _remembered_file() -> Path:
    return paths.cache_dir() / "unlisted_releases.json"


def _remembered() -> ReleaseTable:
    with contextlib.suppress(OSError, Trouble):
        return read_table(_remembered_file())
    return ReleaseTable([], {})


def reaching(table: ReleaseTable, wanted: Version) -> ReleaseTable:
    """The table with the index's releases up to `wanted`, so that a range to it has no gap.

    It lacks `wanted` if the index does. Raises Trouble if the index cannot be asked.
    """
    known = table.merged_with(_remembered())
    if known.get(wanted) or not could_be_added(wanted):
        return known
    if is_offline():
        raise Trouble("UV_OFFLINE is set.")
    found = [each for each in uploads("jax", PATIENCE_S) if each.version <= wanted]
    if wanted not in (each.version for each in found):
        return known
    known = with_uploads(known, found, lambda message: None)
    # Why a release is unavailable is not kept: its jaxlib may only be a day late.
    unlisted = [release for release in known.releases if release not in table.releases]
    with contextlib.suppress(OSError):
        save_table(ReleaseTable(unlisted, {}), _remembered_file())
    return known
