"""Read and check the PEP 723 block and its [tool.jaxrepro] table. See docs/reproducers.md."""

import difflib
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from jaxrepro.programs.accelerators import accelerator_among
from jaxrepro.programs.endings import FAILURES, Outcome
from jaxrepro.programs.facts import (
    CAUSES,
    COSTS,
    NEEDS,
    ROLES,
    STANDINGS,
    Config,
    Cost,
    Expectation,
    Facts,
    Sign,
)
from jaxrepro.programs.requirements import IN_EVERY_RELEASE, name_of, version_in
from jaxrepro.programs.source import script_block, unclosed_blocks
from jaxrepro.programs.uv_table import ignored_keys, portable_table
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.system.errors import UsageError
from jaxrepro.system.processor import EXTENSIONS
from jaxrepro.system.units import parse_size

# At the top of the table these hold for every configuration.
_SHARED_KEYS = (
    *("env", "options", "args", "packages", "tags", "needs", "processor"),
    *("releases", "otherwise", "timeout", "memory", "cores"),
)
_TOP_KEYS = (
    "title",
    "url",
    "fix",
    "related",
    "standing",
    "cause",
    "family",
    "operations",
    "common_error",
    "metrics",
    "metric_names",
    "takes_turns",
    "jax",
    "expect",
    "costs",
    "configs",
    "signs",
    "reduced",
    *_SHARED_KEYS,
)
_CONFIG_KEYS = ("about", "role", "through", "paste", "expect", "costs", *_SHARED_KEYS)
_TYPE_NAMES = {str: "text", bool: "true or false", int: "a number", list: "a list", dict: "a table"}


class _Table:
    """A TOML table whose getters raise ValueError, naming the key."""

    def __init__(self, data: object, where: str, keys: Iterable[str] | None = None) -> None:
        if not isinstance(data, dict):
            raise ValueError(f"{where} must be a table")
        self.data, self.where = data, where
        for key in data:
            if keys is not None and key not in keys:
                close = difflib.get_close_matches(key, keys, n=1)
                hint = f" (did you mean {close[0]!r}?)" if close else ""
                raise ValueError(f"{where} has the unknown key {key!r}{hint}")

    def problem(self, key: str, must: str) -> ValueError:
        return ValueError(f"{key} in {self.where} must be {must}")

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        if key in self.data and type(self.data[key]) is not kind:
            raise self.problem(key, _TYPE_NAMES[kind])
        return self.data.get(key, default)

    def choice(self, key: str, allowed: tuple[str, ...], default: str | None = None) -> Any:
        if key in self.data and self.data[key] not in allowed:
            raise self.problem(key, f"one of {', '.join(allowed)}")
        return self.data.get(key, default)

    def texts(self, key: str, allowed: tuple[str, ...] = ()) -> tuple[str, ...]:
        values = self.get(key, list, [])
        if not all(isinstance(value, str) and "\0" not in value for value in values):
            raise self.problem(key, "a list of text")
        if allowed and not set(values) <= set(allowed):
            raise self.problem(key, f"a list of {', '.join(allowed)}")
        return tuple(values)

    def requirements(self, key: str) -> tuple[str, ...]:
        for text in self.texts(key):
            try:
                Requirement(text)
            except ValueError:
                raise self.problem(key, f"a list of requirements, and {text!r} is none") from None
        return self.texts(key)

    def scalars(self, key: str) -> dict[str, Any]:
        values: dict[str, Any] = self.get(key, dict, {})
        if not all(isinstance(value, str | int | float) for value in values.values()):
            raise self.problem(key, "a table of plain values")
        return values

    def positive(self, key: str, default: float | None) -> Any:
        value: Any = self.data.get(key, default)
        if key in self.data and not (type(value) in (int, float) and 0 < value < math.inf):
            raise self.problem(key, "a number above 0")
        return value

    def ranges(self, key: str) -> VersionRanges | None:
        text = self.get(key, str)
        return None if text is None else VersionRanges.parse(text)

    def links(self, key: str, values: Iterable[str | None]) -> None:
        if any(value is not None and not re.match(r"https?://\S+$", value) for value in values):
            raise self.problem(key, "an http or https link")


def _expectation(data: object, where: str) -> Expectation:
    keys = ("jax", "outcome", "kind", "flaky", "rate")
    table = _Table(data, f"an entry of expect in {where}", keys)
    outcome = table.choice("outcome", FAILURES)
    if outcome is None:
        raise table.problem("outcome", f"one of {', '.join(FAILURES)}")
    kind = table.data.get("kind")
    kinds = (kind,) if isinstance(kind, str) else table.texts("kind")
    rate = table.positive("rate", None)
    if rate is not None and rate >= 1:
        raise table.problem("rate", "below 1, or left out for a failure that always shows")
    flaky = table.get("flaky", bool, False) or rate is not None
    return Expectation(Outcome(outcome), kinds, table.ranges("jax"), flaky, rate)


def _cost(data: object, where: str) -> Cost:
    keys = ("kind", "jax", "metric", "ratio", "control")
    table = _Table(data, f"an entry of costs in {where}", keys)
    for key in keys:
        if key not in table.data:
            raise table.problem(key, "given")
    releases = VersionRanges.parse(table.get("jax", str))
    ratio, control = table.positive("ratio", None), str(Version(table.get("control", str)))
    if ratio <= 1:
        raise table.problem("ratio", "above 1")
    if control in releases:
        raise table.problem("control", "a release outside the bad range")
    return Cost(table.choice("kind", COSTS), releases, table.get("metric", str), ratio, control)


def _sign(data: object) -> Sign:
    lists = "kinds", "native", "not_native", "python", "innermost"
    switches = "in_callback", "only_matches"
    table = _Table(data, "an entry of signs", ("says", "diagnosis", *switches, *lists))
    for key in ("says", "diagnosis"):
        if not table.get(key, str):
            raise table.problem(key, "given")
    stated: dict[str, Any] = {key: table.texts(key) for key in lists}
    stated |= {key: table.get(key, bool, False) for key in switches}
    sign = Sign(table.data["says"], table.data["diagnosis"], **stated)
    try:
        list(map(re.compile, sign.patterns))
    except re.error as error:
        raise ValueError(f"a pattern in signs is broken: {error}") from None
    return sign


def _config(name: str, table: _Table, shared: Config) -> Config:
    memory = table.get("memory", str)
    return Config(
        name=name,
        about=table.get("about", str, ""),
        role=table.choice("role", ROLES, "case"),
        through=table.get("through", str, ""),
        paste=table.get("paste", str, ""),
        env=shared.env | {key: str(value) for key, value in table.scalars("env").items()},
        options=shared.options | {key.lower(): v for key, v in table.scalars("options").items()},
        args=shared.args + table.texts("args"),
        packages=shared.packages + table.requirements("packages"),
        tags=shared.tags + table.texts("tags"),
        needs=shared.needs + table.texts("needs", NEEDS),
        processor=shared.processor + table.texts("processor", EXTENSIONS),
        releases=table.ranges("releases") or shared.releases,
        otherwise=table.get("otherwise", str, shared.otherwise),
        timeout=table.positive("timeout", shared.timeout),
        memory=shared.memory if memory is None else parse_size(memory),
        cores=math.ceil(table.positive("cores", shared.cores)),
        expect=tuple(_expectation(entry, table.where) for entry in table.get("expect", list, [])),
        costs=tuple(_cost(entry, table.where) for entry in table.get("costs", list, [])),
    )


def _configs(top: _Table) -> tuple[Config, ...]:
    shared = _config("default", top, Config())
    named = top.get("configs", dict)
    if not named:
        return (shared,)
    for key in ("expect", "costs"):
        if top.data.get(key):
            raise top.problem(key, "moved into the configurations that it holds for")
    configs = []
    for name, data in named.items():
        if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
            raise ValueError(f"the configuration name {name!r} may hold letters, digits, _ and -")
        table = _Table(data, f"[tool.jaxrepro.configs.{name}]", _CONFIG_KEYS)
        configs.append(_config(name, table, shared))
    return tuple(configs)


def _warnings(source: str, uv_table: dict[str, Any]) -> Iterator[str]:
    for line in unclosed_blocks(source):
        yield (
            f"The metadata block on line {line} is ignored, since it is not closed. End it with "
            "`# ///`, and start each line up to there with `# `."
        )
    if ignored := ", ".join(ignored_keys(uv_table)):
        yield f"In [tool.uv], {ignored} is ignored: the release decides its version and date."


def _with_pins_held(facts: Facts) -> Facts:
    """Let a reduced script's exact versions give way on other releases."""
    wanted = [Requirement(text) for text in facts.dependencies]
    held = {name_of(each): version for each in wanted if (version := version_in(each))}
    loose = (each.name if name_of(each) in held else str(each) for each in wanted)
    names = tuple(name for name in loose if name not in IN_EVERY_RELEASE)
    if python := re.fullmatch(r"==(\d+\.\d+)\.\*", facts.python):
        held["python"] = python[1]
    facts = replace(facts, accelerator=accelerator_among(wanted))
    return replace(facts, dependencies=names, held=held, release=held.get("jax"), python="")


def _facts(path: Path, source: str) -> Facts:
    block = _Table(script_block(source), "the script block")
    printed_metrics = re.findall(r"METRIC (\w+)=", source)
    uv_table = _Table(block.get("tool", dict, {}).get("uv", {}), "[tool.uv]").data
    top = _Table(block.get("tool", dict, {}).get("jaxrepro", {}), "[tool.jaxrepro]", _TOP_KEYS)
    python = block.get("requires-python", str, "")
    SpecifierSet(python)
    top.links("url", [top.get("url", str)])
    top.links("fix", [top.get("fix", str)])
    top.links("related", top.texts("related"))
    facts = Facts(
        title=top.get("title", str, ""),
        url=top.get("url", str),
        fix=top.get("fix", str),
        related=top.texts("related"),
        standing=top.choice("standing", STANDINGS),
        cause=top.choice("cause", CAUSES),
        family=top.get("family", str),
        operations=top.texts("operations"),
        common_error=top.get("common_error", bool, False),
        tags=top.texts("tags"),
        metrics=tuple(dict.fromkeys((*top.texts("metrics"), *printed_metrics))),
        metric_names={key: str(text) for key, text in top.scalars("metric_names").items()},
        takes_turns=top.get("takes_turns", bool, False),
        uses_jax=top.get("jax", bool, True),
        python=python,
        dependencies=block.requirements("dependencies"),
        uv_table=portable_table(uv_table, Path(path).absolute().parent),
        configs=_configs(top),
        signs=tuple(map(_sign, top.get("signs", list, []))),
        warnings=tuple(_warnings(source, uv_table)),
    )
    return _with_pins_held(facts) if top.get("reduced", str) else facts


def read_facts(path: Path, source: str) -> Facts:
    try:
        return _facts(path, source)
    except (ValueError, UsageError, RecursionError) as error:
        cause = error.cause if isinstance(error, UsageError) else str(error)
        raise UsageError(
            f"The metadata in {path} is broken: {cause.rstrip('.')}.",
            "Correct the `# /// script` block; docs/reproducers.md lists its keys.",
        ) from None
