"""Try the catalogue of workarounds, and call one a cure only when luck is unlikely."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from jaxrepro.corpus.facts import OptionValue
from jaxrepro.endings import Outcome
from jaxrepro.machine import this_machine
from jaxrepro.releases.spec import VersionRanges
from jaxrepro.runner.hook import CHANGED_BY_SCRIPT, NO_JAX_IMPORT
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe
from jaxrepro.runner.validity import OutOfReach
from jaxrepro.triage.diagnosis import Scene

CATALOGUE = Path(__file__).with_name("workarounds.toml")
LUCK = 0.005  # for each one; about ten are tried
MAX_PASSES = 200


@dataclass(frozen=True)
class Workaround:
    name: str
    about: str
    helps: list[str]
    releases: str = "all"
    needs: list[str] = field(default_factory=list)
    option: dict[str, OptionValue] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    xla_flag: str = ""

    @property
    def line(self) -> str:
        """The Python to add to the script."""
        if self.option:
            ((name, value),) = self.option.items()
            return f'jax.config.update("{name}", {value!r})  # right after import jax'
        if self.xla_flag:
            flags = f'os.getenv("XLA_FLAGS", "") + " {self.xla_flag}"'
            return f'os.environ["XLA_FLAGS"] = {flags}  # just before import jax'
        pairs = ", ".join(f'{name}="{value}"' for name, value in self.env.items())
        return f"os.environ.update({pairs})  # before importing numpy or jax"

    def applied_to(self, job: Job) -> Job:
        added = job.overrides
        return replace(
            job,
            overrides=replace(
                added,
                env=added.env | self.env,
                options=added.options | self.option,
                xla_flags=(*added.xla_flags, *filter(None, [self.xla_flag])),
            ),
        )

    def why_it_did_not_take(self, record: Record) -> str | None:
        ours = {*self.env, *self.option, *["XLA_FLAGS"] * bool(self.xla_flag)}
        if undone := ours.intersection(record.get("undone", ())):
            return f"{CHANGED_BY_SCRIPT} {', '.join(sorted(undone))}"
        in_force = self.env or record["settings"]["options"]
        return None if in_force else NO_JAX_IMPORT


@dataclass(frozen=True)
class Trial:
    workaround: Workaround
    result: Literal["cure", "no cure", "did not take"]
    detail: str


def catalogue() -> list[Workaround]:
    return [
        Workaround(name, **entry) for name, entry in tomllib.loads(CATALOGUE.read_text()).items()
    ]


def candidates(scene: Scene) -> list[Workaround]:
    return [
        each
        for each in catalogue()
        if {scene.outcome, scene.kind} & set(each.helps)
        and (scene.jax in VersionRanges.parse(each.releases) if scene.jax else bool(each.env))
        and ("gpu" not in each.needs or this_machine()["gpus"])
    ]


def passes_needed(failures: int, passes: int) -> int:
    """How many passes in a row the unchanged script is unlikely to give, with a Jeffreys prior."""
    luck, count = 1.0, 0
    while luck > LUCK and count < MAX_PASSES:
        luck *= (passes + count + 0.5) / (failures + passes + count + 1)
        count += 1
    return count


def try_workaround(
    workaround: Workaround, job: Job, needed: int, run: Callable[[Job], Record]
) -> Trial:
    for count in range(needed):
        try:
            record = run(workaround.applied_to(job))
        except OutOfReach:
            return Trial(workaround, "did not take", "it cannot reach the program's Python")
        if record["outcome"] == Outcome.SKIP:
            return Trial(workaround, "did not take", record["message"])
        if record["outcome"] != Outcome.PASS:
            return Trial(workaround, "no cure", f"{describe(record)} on run {count + 1}")
        if why := workaround.why_it_did_not_take(record):
            return Trial(workaround, "did not take", why)
    return Trial(workaround, "cure", f"passed {needed} of {needed}")
