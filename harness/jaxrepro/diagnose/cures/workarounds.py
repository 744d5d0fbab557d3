"""Vary one setting at a time, from the catalogue of workarounds."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from pathlib import Path

from jaxrepro.programs.facts import Config, OptionValue
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record

CATALOGUE = Path(__file__).with_name("workarounds.toml")
# Without its choice of backend it is another program, and a dump changes nothing.
_NOT_WORTH_A_TRY = re.compile(r"xla_flags|jax_platform\w*|--xla_dump.*", re.IGNORECASE)


class Reach(IntEnum):
    """How much a workaround changes. The least comes first."""

    OWN_SETTING = auto()  # back to jax's default
    OLD_DEFAULT = auto()  # back to the good release's
    ONE_PASS = auto()
    CATALOGUE = auto()


@dataclass(frozen=True)
class Workaround:
    name: str
    about: str
    helps: list[str] = field(default_factory=list)
    releases: str = "all"
    backends: list[str] = field(default_factory=list)
    option: dict[str, OptionValue] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    xla_flag: str = ""
    without: str = ""  # a flag, variable or option of the program's own
    edit: str = ""  # to the program, which the collector `edited` makes
    paste: str = ""  # how the user makes that edit
    reach: Reach = Reach.CATALOGUE

    @property
    def line(self) -> str:
        """The Python to add to the script, or what to take out of it."""
        if self.edit:
            return self.paste
        if self.without:
            return f"# remove {self.without}" + " from XLA_FLAGS" * self.without.startswith("--")
        if self.option:
            ((name, value),) = self.option.items()
            return f'jax.config.update("{name}", {value!r})  # right after import jax'
        if self.xla_flag:
            flags = f'os.getenv("XLA_FLAGS", "") + " {self.xla_flag}"'
            return f'os.environ["XLA_FLAGS"] = {flags}  # just before import jax'
        pairs = ", ".join(f'{name}="{value}"' for name, value in self.env.items())
        return f"os.environ.update({pairs})  # before importing numpy or jax"

    def applied_to(self, job: Job) -> Job:
        job = job.observed_by("edited", JAXREPRO_EDIT=self.edit) if self.edit else job
        added = job.overrides
        flags = (*added.xla_flags, *filter(None, [self.xla_flag]))
        return job.with_overrides(
            env=added.env | self.env,
            options=added.options | self.option,
            xla_flags=flags,
            without=(*added.without, *filter(None, [self.without])),
        )

    def is_used_by(self, config: Config) -> bool:
        has_flag = self.xla_flag in config.env.get("XLA_FLAGS", "").split()
        return has_flag or bool({*self.env, *self.option} & {*config.env, *config.options})


def catalogue() -> list[Workaround]:
    entries = tomllib.loads(CATALOGUE.read_text())
    return [Workaround(name, **entry) for name, entry in entries.items()]


def own_settings(run: Record) -> list[Workaround]:
    """List a workaround for each of the program's flags, variables and options: taking it out."""
    names = (*run.get("own_settings", ()), *run["settings"]["options"])
    return [
        Workaround(
            f"without {name}", f"take out your own {name}", without=name, reach=Reach.OWN_SETTING
        )
        for name in dict.fromkeys(names)
        if not _NOT_WORTH_A_TRY.fullmatch(name)
    ]


def workarounds_for(
    run: Record, symptoms: Iterable[str | None], known_cures: Sequence[Config] = ()
) -> list[Workaround]:
    """List the workarounds that suit the symptom and the release, a known bug's cures first."""
    jax, wanted = run["jax"], set(symptoms)
    suitable = (
        each
        for each in catalogue()
        if (wanted & set(each.helps) or any(map(each.is_used_by, known_cures)))
        and (jax in VersionRanges.parse(each.releases) if jax else bool(each.env))
        and (not each.backends or run.get("backend") in each.backends)
    )
    likely_first = sorted(
        suitable, key=lambda each: (not any(map(each.is_used_by, known_cures)), not each.backends)
    )
    return [*own_settings(run), *likely_first]
