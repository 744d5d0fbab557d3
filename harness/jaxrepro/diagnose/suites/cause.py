"""The cause of some failures, and whose it is."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from jaxrepro.diagnose.packages.culprit import PackageChange
from jaxrepro.diagnose.suites.results import frames_of, module_of, name_lacking
from jaxrepro.run.record import TestResult
from jaxrepro.run.verdict.missing_api import missing_in
from jaxrepro.run.verdict.stacks import Frame

Fault = Literal["jax", "removal", "library", "package"]
JAXS = ("jax", "jaxlib")


@dataclass(frozen=True)
class Step:
    """A package's two neighbouring versions. One is None where it is not installed."""

    package: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Cause:
    errors: list[str]  # the first is the commonest
    tests: dict[str, list[str]]  # by the suite that has them. The first suite is its own
    before: str  # the two sides: neighbouring releases, as far as that could be told
    after: str
    untested: list[str] = field(default_factory=list)  # releases between those
    is_fixed: bool = False  # the tests fail before, and pass after
    steps: list[Step] = field(default_factory=list)  # with none, no package could be named
    fault: Fault | None = None
    why: str = ""
    frames: list[Frame] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # it shows once these versions are kept
    in_company: bool = False
    command: str = ""
    family: str = ""  # equal for causes that are listed as one
    home: str = ""  # the library in whose code it arises, if that is known

    @property
    def count(self) -> int:
        return sum(map(len, self.tests.values()))

    @property
    def suite(self) -> str:
        return next(iter(self.tests))

    @property
    def blame(self) -> str | None:
        """The guilty package. If several are needed, jax is named last."""
        names = sorted((step.package for step in self.steps), key=lambda name: name in JAXS)
        return names[0] if names else None


def _is_private(name: str) -> bool:
    return any(part.startswith("_") and not part.endswith("__") for part in name.split("."))


def _of_jax_itself(error: TestResult, warning: str | None) -> tuple[Fault, str]:
    name, frames = name_lacking(error), frames_of(error)
    missing, message = missing_in(error.get("message", "")), error.get("message", "")
    is_used_by_jax = bool(frames) and module_of(frames[0]) in JAXS
    if "Deprecat" in error.get("kind", "") and "deprecated" in message:
        return "removal", "jax warns of a removal to come, and the tests make warnings errors."
    if warning:
        return "removal", f"The release before warned: {warning}"
    if name and name.startswith(JAXS) and _is_private(name) and not is_used_by_jax:
        return "library", f"The code uses {name}, which is private to jax."
    if name and missing and missing.is_sure and not is_used_by_jax:
        return "removal", f"{name} is gone from jax."
    return "jax", "It follows jax alone, with every other package held fixed."


def whose_fault(
    error: TestResult, culprits: Sequence[PackageChange], on_jax: set[str], warning: str | None
) -> tuple[Fault | None, str]:
    """Say whose a failure is, and why. `on_jax` are the packages that are built on jax."""
    if not culprits:
        return None, "No package could be named."
    if (other := next((each for each in culprits if not each.is_jax), None)) is None:
        return _of_jax_itself(error, warning)
    if other.dropped_by:
        user = next(map(module_of, frames_of(error)), "")
        dropped = f"{other.dropped_by} no longer requires {other.package}"
        if user in JAXS:
            return "jax", f"{dropped}, but still imports it."
        return "library", f"{dropped}, and the code imports it without declaring it."
    if len(culprits) > 1:
        why = f"It follows these together: {', '.join(each.package for each in culprits)}."
    else:
        why = f"It follows {other.package}, with jax held fixed."
    return "library" if other.package in on_jax else "package", why


def _as_one(causes: Sequence[Cause]) -> Cause:
    causes = sorted(causes, key=lambda cause: -cause.count)
    tests = defaultdict[str, list[str]](list)
    for cause in causes:
        for suite, names in cause.tests.items():
            tests[suite] += names
    # The library in whose code it arises goes first, and the others are its fallout.
    order = sorted(tests, key=lambda s: (s.partition(" ")[0] != causes[0].home, -len(tests[s])))
    first = next(cause for cause in causes if order[0] in cause.tests)
    errors = list(dict.fromkeys(error for cause in (first, *causes) for error in cause.errors))
    return replace(first, errors=errors, tests={s: sorted(set(tests[s])) for s in order})


def merged(causes: Iterable[Cause]) -> list[Cause]:
    """List each cause once, with all that it breaks. Those that break most come first."""
    alike = defaultdict[Hashable, list[Cause]](list)
    for each in causes:
        place = each.before, each.after, each.is_fixed, each.in_company
        alike[place, each.blame, each.fault, each.family].append(each)
    return sorted(map(_as_one, alike.values()), key=lambda each: (each.is_fixed, -each.count))
