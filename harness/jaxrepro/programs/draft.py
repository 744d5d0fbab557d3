"""A reproducer in the making: edit its metadata, and keep whatever its author wrote."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array

from jaxrepro.programs.metadata import read_facts
from jaxrepro.programs.source import joined_with_block, split_off_block

_CLAIMS = ("expect", "costs")


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    pairs = (
        f"{tomlkit.key(k).as_string()} = {tomlkit.item(v).as_string()}" for k, v in value.items()
    )
    return tomlkit.value(f"{{ {', '.join(pairs)} }}")


def _entries(entries: Sequence[Mapping[str, Any]]) -> Array:
    array = tomlkit.array()
    array.extend(map(_inline, entries))
    return array.multiline(len(entries) > 1)


class Draft:
    def __init__(self, source: str) -> None:
        toml, self._script = split_off_block(source)
        self._block: Any = tomlkit.parse(toml)
        self._block.setdefault("dependencies", ["jax"])
        tool = self._block.setdefault("tool", tomlkit.table(is_super_table=True))
        self._top = tool.setdefault("jaxrepro", tomlkit.table())
        if "reduced" in self._top:  # a reproducer runs on every release, so it has no pins
            self._block["dependencies"] = ["jax", *read_facts(Path(), source).dependencies]
            self._block.pop("requires-python", None)
            del self._top["reduced"]

    @property
    def source(self) -> str:
        return joined_with_block(tomlkit.dumps(self._block), self._script)

    def depend_on(self, requirements: Sequence[str]) -> None:
        stated = self._block["dependencies"]
        stated.extend(each for each in dict.fromkeys(requirements) if each not in stated)

    def state(self, **facts: Any) -> None:
        """Empty values change nothing. Tables and lists are added to."""
        for key, value in facts.items():
            if value and isinstance(value, dict):
                self._top[key] = _inline({**self._top.get(key, {}), **value})
            elif value and isinstance(value, list):
                self._top[key] = [*self._top.get(key, []), *value]
            elif value:
                self._top[key] = value

    def add_config(self, name: str, **facts: Any) -> None:
        if "configs" not in self._top:
            for key in _CLAIMS:
                self._top.pop(key, None)
            self._top["configs"] = tomlkit.table(is_super_table=True)
            self._top["configs"]["default"] = tomlkit.table()
        self._top["configs"][name] = {key: _inline(value) for key, value in facts.items() if value}

    def claim(self, config: str, claims: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
        table = self._top["configs"][config] if self._top.get("configs") else self._top
        for key in _CLAIMS:
            if claims[key]:
                table[key] = _entries(claims[key])
            else:
                table.pop(key, None)
