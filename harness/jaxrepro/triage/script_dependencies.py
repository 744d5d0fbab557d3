"""Which of the user's packages a script needs, so that it can run on other releases."""

import contextlib
import json
import os
import shlex
from pathlib import Path

from packaging.utils import canonicalize_name

from jaxrepro.corpus.source import imported_modules, read_source
from jaxrepro.corpus.targets import Target
from jaxrepro.environments.environment import Environment
from jaxrepro.errors import UsageError
from jaxrepro.processes.supervised import run_tool

MAX_FILES = 500

_PROBE = """
import json, sys
from importlib import metadata
wanted, found = set(sys.argv[1:]), {}
for dist in metadata.distributions():
    tops = {file.parts[0].partition(".")[0] for file in dist.files or ()}
    tops.update(point.name for point in dist.entry_points if point.group == "console_scripts")
    tops.add(dist.metadata["Name"].replace("-", "_"))
    if tops & wanted:
        source = json.loads(dist.read_text("direct_url.json") or "{}")
        found[dist.metadata["Name"]] = source.get("url") if "vcs_info" not in source else None
print(json.dumps(found))
"""


def _names_used(target: Target) -> set[str]:
    if target.path:
        return imported_modules(target.path, read_source(target.path))
    # A command's programs, and the imports of the files and folders that it names.
    words = shlex.split(target.command or "", posix=False)
    named = [
        Path(word.partition("::")[0]) for word in words if os.path.exists(word.partition("::")[0])
    ]
    files = [file for path in named for file in (path.rglob("*.py") if path.is_dir() else [path])]
    names = set(words)
    for file in files[:MAX_FILES]:
        with contextlib.suppress(UsageError):
            names |= imported_modules(file, read_source(file))
    return names


def script_dependencies(target: Target, environment: Environment) -> tuple[str, ...]:
    """By name, so that each release gets them as of its day; local ones by their path."""
    probe = run_tool(
        [environment.python, "-B", "-c", _PROBE, *sorted(_names_used(target))], timeout_s=60
    )
    found = json.loads(probe.stdout.splitlines()[-1]) if probe.ok else {}
    return tuple(
        f"{name} @ {url}" if url else name
        for name, url in sorted(found.items())
        if canonicalize_name(name) not in ("jax", "jaxlib")
    )
