"""Triage programs that broke in real upgrades, beside an earlier release of jaxrepro."""

import os
import shutil
import statistics
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from jaxrepro.system.paths import cache_dir
from scripts.bench.common import BIN, ROOT, Figure, scratch, timed, write

EARLIER, MAX_TIME_S = "7ec542d", 300


class Triaged(NamedTuple):
    seconds: float
    is_right: bool
    is_whole: bool

    def __str__(self) -> str:
        cut = "" if self.is_whole else ", cut short"
        return f"{self.seconds:.0f} s, {'right' if self.is_right else 'not right'}{cut}"


def _earlier_command(folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", EARLIER], cwd=folder, check=True)
    subprocess.run(["make", "setup"], cwd=folder, check=True, capture_output=True)
    return folder / ".venv/bin/jaxrepro"


def _cache_with_downloads(folder: Path) -> Path:
    """Each version builds its own environments, and keeps them from one program to the next."""
    folder.mkdir()
    (folder / "downloads").symlink_to(cache_dir() / "downloads")
    return folder


def _triage(command: Path, cache: Path, program: Path, case: dict[str, Any]) -> Triaged:
    with scratch() as folder:
        shutil.copy(program, folder)
        words = [program.name, "--max-time", str(MAX_TIME_S), "--json", "--results", "store"]
        for side in ("good", "bad"):
            if isinstance(given := case[side], list):
                given = write(folder / f"{side}.txt", "\n".join(given)).name
            words += [f"--{side}", given]
        run = timed(command, "triage", *words, cwd=folder, env={"JAXREPRO_CACHE": str(cache)})
    found = run.lines[0] if run.stdout else {}
    named = [(each["package"], each["before"], each["after"]) for each in found.get("culprits", ())]
    named += [("jax", each["before"], each["after"]) for each in found.get("changes", ())]
    is_right = found.get("symptom") == case["symptom"] and (
        (case["package"], case.get("before"), case.get("after")) in named
    )
    return Triaged(run.seconds, is_right, run.seconds < MAX_TIME_S)


def real_upgrades() -> Iterator[Figure]:
    """CASES may name another folder of programs, and ONLY some of them."""
    programs = Path(os.environ.get("CASES", Path(__file__).with_name("reported")))
    cases = tomllib.loads((programs / "cases.toml").read_text())
    ratios = []
    with scratch() as top:
        commands = BIN / "jaxrepro", _earlier_command(top / "earlier")
        caches = [_cache_with_downloads(top / name) for name in ("ours", "theirs")]
        for name in os.environ.get("ONLY", "").split() or cases:
            ours, theirs = (
                _triage(command, cache, programs / f"{name}.py", cases[name])
                for command, cache in zip(commands, caches, strict=True)
            )
            ratios.append(theirs.seconds / ours.seconds)
            is_no_worse = ratios[-1] >= 1 and ours.is_right >= theirs.is_right
            yield Figure(name, f"{ours}; {EARLIER}: {theirs}", "no slower, as right", is_no_worse)
    median = statistics.median(ratios)
    yield Figure(f"The median speed-up of {len(ratios)}", f"{median:.1f}x", "5x", median >= 5)
