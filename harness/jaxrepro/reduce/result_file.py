"""The short script on disk: its header, and what a second call reads from it."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from jaxrepro.programs.source import joined_with_block, read_source, script_block, split_off_block
from jaxrepro.system.errors import UsageError
from jaxrepro.system.paths import write_atomically

_MODULE_MARK = "// Written by `jaxrepro reduce`.\n"
HOLDS_DATA = "# It holds numbers from the program's own data."


@dataclass(frozen=True)
class Earlier:
    code: str
    holds_data: bool


@dataclass(frozen=True)
class ResultFile:
    path: Path
    origin: str  # a fingerprint of the program, its settings and where it runs

    def earlier(self, *, fresh: bool) -> Earlier | None:
        """Refuses a place that cannot be written, and a file that is not ours to replace."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path.parent).close()
        except OSError as error:
            raise UsageError(
                f"Cannot write to {self.path}: {error.strerror}.", "Name another file with --out."
            ) from None
        if not os.path.lexists(self.path):
            return None
        try:
            source = read_source(self.path)
            origin = script_block(source)["tool"]["jaxrepro"]["reduced"]
        except (UsageError, ValueError, LookupError, TypeError):
            raise UsageError(
                f"{self.path} exists, and is not a script that `reduce` wrote.",
                "Name a new file with --out.",
            ) from None
        if origin != self.origin and not fresh:
            raise UsageError(
                f"{self.path} was reduced from another program, or with other settings.",
                "Name a new file with --out, or add --fresh to replace it.",
            )
        return None if fresh else Earlier(split_off_block(source)[1], HOLDS_DATA in source)

    def write(self, code: str, python: str, pins: list[str], *, holds_data: bool) -> None:
        dependencies = tomlkit.array().multiline(len(", ".join(pins)) > 70)
        dependencies.extend(pins)
        block = {"requires-python": f"=={python}.*", "dependencies": dependencies}
        toml = tomlkit.dumps(block | {"tool": {"jaxrepro": {"reduced": self.origin}}})
        script = f"{HOLDS_DATA}\n{code}" if holds_data else code
        write_atomically(self.path, joined_with_block(toml, script))

    def write_module(self, text: str) -> Path | None:
        """Write the module beside the script, unless a file that is not ours has the name."""
        path = self.path.with_suffix(".mlir")
        if os.path.lexists(path) and not (
            path.is_file() and path.read_bytes().startswith(_MODULE_MARK.encode())
        ):
            return None
        write_atomically(path, _MODULE_MARK + text)
        return path
