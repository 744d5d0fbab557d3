"""Call uv, and turn its failures into causes that a user can act on."""

import os
import re
import sysconfig
import threading
from pathlib import Path

from uv import find_uv_bin

from jaxrepro.system import paths
from jaxrepro.system.errors import CannotInstall, CannotInstallAnything, Trouble
from jaxrepro.system.processes.indexes import default_index, extra_indexes
from jaxrepro.system.processes.private_files import PrivateFiles
from jaxrepro.system.processes.supervised import Finished, run_tool

# Python 3.11 fills this table on first use, and a second thread can then see it half empty.
sysconfig.get_config_vars()

# These would override the interpreter, the date or the versions that we ask for.
_OVERRIDING = re.compile(
    r"VIRTUAL_ENV|CONDA_PREFIX|PYTHON(HOME|PATH)|FORCE_COLOR|CLICOLOR_FORCE"
    r"|UV_(PYTHON|SYSTEM_PYTHON|EXCLUDE_NEWER|CONSTRAINT|OVERRIDE|RESOLUTION|PRERELEASE"
    r"|REQUIRE_HASHES|VENV_SEED|COMPILE_BYTECODE|LINK_MODE)"
)
_NO_SPACE = re.compile(r"No space left|quota exceeded|File too large", re.IGNORECASE)
_NO_LOGIN = re.compile(r"401 Unauthorized|403 Forbidden|[Mm]issing credentials")
_NO_UPLOAD_TIMES = re.compile(r"no publish time|missing an upload date")
LOGIN_ADVICE = (
    "Put the login in the index's URL or in ~/.netrc, or for a named index set "
    "UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD."
)
_NO_NETWORK = re.compile(
    r"error sending request|dns error|failed to fetch|connection refused|network (was|is) disabled"
    r"|network connectivity is disabled|timed out|request failed after",
    re.IGNORECASE,
)


def download_cache() -> Path:
    """Give uv's cache. It is kept inside ours, so that the size limit covers it."""
    return paths.cache_dir() / "downloads"


def try_uv(
    *args: str | Path,
    stop: threading.Event | None = None,
    timeout_s: float = 3600,
    scratch: Path | None = None,
    private: PrivateFiles | None = None,
) -> Finished:
    env = {name: value for name, value in os.environ.items() if not _OVERRIDING.fullmatch(name)}
    env.update(UV_CACHE_DIR=str(download_cache()), NO_COLOR="1", UV_NO_PROGRESS="1", UV_NO_WRAP="1")
    # uv would clone files where it can. Sizes and borrowed bytecode both rely on hard links.
    env["UV_LINK_MODE"] = "hardlink"
    # It runs outside the user's project, and never reads pip's settings.
    if index := default_index():
        env["UV_DEFAULT_INDEX"] = index
    if extras := extra_indexes():
        env["UV_INDEX"] = " ".join(extras)
    return run_tool(
        [find_uv_bin(), *args],
        env=private.variables(env) if private else env,
        stop=stop,
        timeout_s=timeout_s,
        scratch=scratch,
        plan=private.plan([], confines_signals=False) if private else None,
    )


def uv(
    *args: str | Path,
    doing: str,
    stop: threading.Event | None = None,
    scratch: Path | None = None,
    private: PrivateFiles | None = None,
) -> str:
    """Give `private` where uv runs the user's code, as it does to build their project."""
    finished = try_uv(*args, stop=stop, scratch=scratch, private=private)
    if not finished.ok:
        raise _explain(finished.stderr, doing)
    return finished.stdout


def _explain(stderr: str, doing: str) -> Trouble:
    said = " ".join(stderr[max(stderr.find("error:"), 0) :].split())[-700:]
    if _NO_SPACE.search(said):
        return CannotInstallAnything(
            f"Could not {doing}: the disk that holds {paths.cache_dir()} is full.",
            "Run `jaxrepro envs --prune`, or point JAXREPRO_CACHE at a larger disk.",
        )
    if "Failed to read `--find-links`" in stderr:  # other environments do not need that page
        return CannotInstall(
            f"Could not {doing}: a page of wheels cannot be read. uv said: {said}",
            "Check its address and the network. For jax's own archive, name a copy of it in "
            "JAXREPRO_CUDA_ARCHIVE.",
        )
    if _NO_LOGIN.search(stderr):
        return CannotInstall(
            f"Could not {doing}: the package index wants a login. uv said: {said}", LOGIN_ADVICE
        )
    if _NO_UPLOAD_TIMES.search(stderr):
        return CannotInstall(
            f"Could not {doing}: the package index gives no upload times, so packages cannot be "
            "chosen as of the release's date.",
            "Name an index that does in UV_DEFAULT_INDEX, set `exclude-newer = false` on this one "
            "in uv.toml, or use --python.",
        )
    if _NO_NETWORK.search(said):
        return CannotInstallAnything(
            f"Could not {doing}: the package index cannot be reached. uv said: {said}",
            "Check the network, name a mirror in UV_DEFAULT_INDEX, "
            "or use an interpreter that already has jax with --python.",
        )
    return CannotInstall(
        f"Could not {doing}. uv said: {said}",
        "Check the package names. Packages are resolved as of the release's date; "
        "pin one with == to allow a later version.",
    )
