"""Vary one setting at a time, from the catalogue of workarounds."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.corpus.facts import Config, OptionValue
from jaxrepro.machine import this_machine
from jaxrepro.releases.spec import VersionRanges
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record

CATALOGUE = Path(__file__).with_name("workarounds.toml")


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
        flags = (*added.xla_flags, *filter(None, [self.xla_flag]))
        return job.with_overrides(
            env=added.env | self.env, options=added.options | self.option, xla_flags=flags
        )

    def is_used_by(self, config: Config) -> bool:
        has_flag = self.xla_flag in config.env.get("XLA_FLAGS", "").split()
        return has_flag or bool({*self.env, *self.option} & {*config.env, *config.options})


def catalogue() -> list[Workaround]:
    entries = tomllib.loads(CATALOGUE.read_text())
    return [Workaround(name, **entry) for name, entry in entries.items()]


def workarounds_for(failure: Record, known_cures: list[Config]) -> list[Workaround]:
    """Those that suit the failure and the release. Any that cures a matching bug goes first."""
    jax = failure["jax"]
    suitable = (
        each
        for each in catalogue()
        if (
            {failure["outcome"], failure["kind"]} & set(each.helps)
            or any(map(each.is_used_by, known_cures))
        )
        and (jax in VersionRanges.parse(each.releases) if jax else bool(each.env))
        and ("gpu" not in each.needs or this_machine()["gpus"])
    )
    return sorted(suitable, key=lambda each: not any(map(each.is_used_by, known_cures)))
