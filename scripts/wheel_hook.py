"""Put the reproducers, the timings and the reference results into the wheel."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CARRIED = (
    "repros/**/*.py",
    "timings/*.py",
    "results/history/runs/*/*.jsonl",
    "results/history/releases/*.json",
    "results/history/libraries.json",
)


class CarryData(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        for pattern in CARRIED if version == "standard" else ():
            for file in root.glob(pattern):
                build_data["force_include"][str(file)] = f"jaxrepro/{file.relative_to(root)}"
