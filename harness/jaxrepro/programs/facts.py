"""What a script states about itself: its configurations, and what to expect of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.version_ranges import VersionRanges

STANDINGS = ("reproduced", "mechanism", "watch")
CAUSES = ("jax", "dependency", "usage")
COSTS = ("slowdown", "memory")
ROLES = ("case", "workaround", "control")
NEEDS = ("gpu", "linux", "x86_64", "multicore")
# A configuration with one of these tags runs only when it is asked for.
OPT_IN_TAGS = ("slow", "profiler")
FOUNDING = "founding"  # the tag of the five scenarios that the project began with
WORKLOAD = "workload"  # the tag of the timings that stand for whole programs

OptionValue = bool | int | float | str | None


@dataclass(frozen=True)
class Expectation:
    outcome: Outcome
    kinds: tuple[str, ...] = ()  # any kind, when empty
    releases: VersionRanges | None = None  # every release, when None
    flaky: bool = False
    rate: float | None = None  # the share of runs that fail, if it is flaky

    def covers(self, jax: str | None) -> bool:
        return self.releases is None or (jax is not None and jax in self.releases)

    @property
    def text(self) -> str:
        return f"{self.outcome} ({' or '.join(self.kinds)})" if self.kinds else self.outcome

    def matches(self, outcome: str, kind: str | None) -> bool:
        return outcome == self.outcome and (not self.kinds or kind in self.kinds)


@dataclass(frozen=True)
class Cost:
    """On `releases` the script passes, but `metric` is at least `ratio` times the control's."""

    kind: str
    releases: VersionRanges
    metric: str
    ratio: float
    control: str

    def covers(self, jax: str | None) -> bool:
        return jax is not None and jax in self.releases

    @property
    def text(self) -> str:
        return f"{self.kind}: {self.ratio:g}x or more of {self.control}"


@dataclass(frozen=True)
class Config:
    name: str = "default"
    about: str = ""
    role: str = "case"
    through: str = ""  # the library through which it meets the bug of the main case
    paste: str = ""  # a workaround as a line of code, where it is no variable or option
    env: dict[str, str] = field(default_factory=dict)
    options: dict[str, OptionValue] = field(default_factory=dict)
    args: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    processor: tuple[str, ...] = ()  # vector extensions without which its bug may not show
    releases: VersionRanges | None = None  # where it applies
    otherwise: str = ""  # why it does not apply elsewhere
    timeout: float | None = None
    memory: int | None = None
    cores: int = 1
    expect: tuple[Expectation, ...] = ()
    costs: tuple[Cost, ...] = ()

    @property
    def opt_in_tags(self) -> set[str]:
        return set(self.tags).intersection(OPT_IN_TAGS)

    def expectations(self, jax: str | None) -> list[Expectation]:
        """The failures that are known on this release. With none, it should pass."""
        return [expectation for expectation in self.expect if expectation.covers(jax)]

    def expected_text(self, jax: str | None) -> str:
        return " or ".join(known.text for known in self.expectations(jax)) or "pass"

    def costs_on(self, jax: str | None) -> list[Cost]:
        return [cost for cost in self.costs if cost.covers(jax)]

    def is_bad_on(self, jax: str | None) -> bool:
        return self.applies_to(jax) and bool(self.expectations(jax) or self.costs_on(jax))

    def applies_to(self, jax: str | None) -> bool:
        return self.releases is None or jax is None or jax in self.releases


@dataclass(frozen=True)
class Sign:
    """How to know this bug in another program's stacks. Each pattern is a regular expression."""

    says: str
    diagnosis: str  # its name
    kinds: tuple[str, ...] = ()  # outcomes or kinds; any, when empty
    native: tuple[str, ...] = ()  # each must match some native function
    not_native: tuple[str, ...] = ()
    python: tuple[str, ...] = ()  # each must match some Python frame's file or function
    innermost: tuple[str, ...] = ()  # each must match a thread's innermost function and its line
    in_callback: bool = False  # only a thread that is inside a callback counts
    only_matches: bool = False  # the diagnosis is a general one, and this picks the bug out of it

    @property
    def patterns(self) -> tuple[str, ...]:
        return *self.native, *self.not_native, *self.python, *self.innermost


@dataclass(frozen=True)
class Facts:
    title: str = ""
    url: str | None = None
    fix: str | None = None
    related: tuple[str, ...] = ()
    standing: str | None = None
    cause: str | None = None
    family: str | None = None  # what it shares with other bugs, as a plural: "callback deadlocks"
    operations: tuple[str, ...] = ()  # a program must use them all to meet this bug
    common_error: bool = False  # an ordinary mistake, or another fault, gives the same message
    tags: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()  # those known before any run
    metric_names: dict[str, str] = field(default_factory=dict)  # for a reader
    takes_turns: bool = False  # it asks before each timed step; see run/turns.py
    uses_jax: bool = True
    python: str = ""
    dependencies: tuple[str, ...] = ()
    uv_table: str = ""  # its [tool.uv], as JSON
    release: str | None = None  # the jax that a notebook or a report names; a comma list if several
    held: dict[str, str] = field(default_factory=dict)  # other versions that a report names
    accelerator: str = ""  # the build that an install line or a reduced script names
    configs: tuple[Config, ...] = (Config(),)
    signs: tuple[Sign, ...] = ()
    warnings: tuple[str, ...] = ()  # what to tell the user before it runs

    def has_its_operations(self, code: str) -> bool:
        choices = ("|".join(map(re.escape, each.split("|"))) for each in self.operations)
        return all(re.search(rf"(?<![a-z])({words})(?![a-z])", code) for words in choices)

    @property
    def main_cases(self) -> list[Config]:
        """The cases that decide the bug's range: not those that repeat it through a library."""
        cases = [config for config in self.configs if config.role == "case"]
        return [config for config in cases if not config.through] or cases

    def leaves_out(self, jax: str) -> bool:
        """Whether it cannot run there, and so says nothing of that release."""
        return not any(config.applies_to(jax) for config in self.configs if config.role == "case")

    def stand_ins(self, jax: str, versions: Sequence[str]) -> list[str]:
        """Give the release itself, or where it cannot run there, the nearest on which it can."""
        if not self.leaves_out(jax):
            return [jax]
        tried = [version for version in versions if not self.leaves_out(version)]
        older = [version for version in tried if Version(version) < Version(jax)]
        return older[-1:] + tried[len(older) :][:1]

    def is_untested_on(self, jax: str, versions: Sequence[str]) -> bool:
        """Whether it cannot run on a release that may well have its bug, as a neighbour has."""
        return self.leaves_out(jax) and any(map(self.is_bad_on, self.stand_ins(jax, versions)))

    def is_bad_on(self, jax: str) -> bool:
        return self.uses_jax and any(config.is_bad_on(jax) for config in self.configs)

    @property
    def category(self) -> str | None:
        """What sort of bug it is, by its first claim."""
        for config in self.configs:
            for known in config.expect:
                return "wrong result" if known.outcome == Outcome.FAIL else str(known.outcome)
            for cost in config.costs:
                return cost.kind
        return None
