"""From targets, releases and filters to a list of jobs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jaxrepro.envs.environment import Environment
from jaxrepro.programs.facts import FOUNDING, Config
from jaxrepro.programs.targets import Target
from jaxrepro.run.job import Installation, Job, Overrides
from jaxrepro.system.errors import UsageError

TIMING_SAMPLES = 3


@dataclass(frozen=True)
class Selection:
    chosen: list[tuple[Target, Config]]
    left_out: list[tuple[Target, Config]]  # opt-in configurations that nobody asked for


def select_configs(
    targets: Sequence[Target],
    names: Sequence[str] = (),
    tags: Sequence[str] = (),
    include: Sequence[str] = (),
    *,
    named_by_user: bool = False,
) -> Selection:
    """Choose configurations by `names` and `tags`. Those, and `include`, also opt in."""
    pairs = [(target, config) for target in targets for config in target.facts.configs]
    known_names = dict.fromkeys(config.name for _, config in pairs)
    known_tags = sorted({tag for _, config in pairs for tag in config.tags})
    for name in names:
        if name not in known_names:
            raise UsageError(
                f"There is no configuration called {name!r}.",
                f"Choose from: {', '.join(known_names)}.",
            )
    for tag in tags:
        if tag not in known_tags:
            raise UsageError(
                f"Nothing here has the tag {tag!r}.", f"Tags: {', '.join(known_tags) or 'none'}."
            )

    selection = Selection([], [])
    for target, config in pairs:
        if (names and config.name not in names) or (tags and not set(tags) & set(config.tags)):
            continue
        asked_for = {*tags, *include, *(target.facts.tags if named_by_user else ())}
        wanted = config.name in names or config.opt_in_tags <= asked_for
        (selection.chosen if wanted else selection.left_out).append((target, config))
    if not selection.chosen:
        raise UsageError(
            "No configuration matches all of those filters.", "`jaxrepro list` shows what there is."
        )
    return selection


def plan_jobs(
    chosen: Sequence[tuple[Target, Config]],
    installations: Sequence[Installation],
    overrides: Overrides,
    repeat: int = 1,
    *,
    alone: bool = False,
) -> list[Job]:
    """Release by release, so that a small cache builds each environment once."""
    jobs = []
    for installation in installations:
        one_round = []
        for target, config in chosen:
            apart = alone or target.origin == "timing"
            if target.facts.uses_jax or isinstance(installation, Environment):
                one_round.append(Job(target, installation, config, overrides, apart))
            elif installation is installations[0]:
                one_round.append(Job(target, None, config, overrides, apart))
        # Round by round, so that a noisy moment spoils one sample of each job, not all of one.
        jobs += one_round * repeat
    return jobs


def founding_first(jobs: Sequence[Job]) -> list[Job]:
    return sorted(jobs, key=lambda job: FOUNDING not in job.target.facts.tags)


def shard_of(jobs: Sequence[Job], text: str) -> list[Job]:
    """Consecutive jobs, so that each shard builds few environments."""
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip(), re.ASCII)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(
            f"--shard {text} is not I/N with I from 1 to N.", "The first of four is --shard 1/4."
        )
    number, count = int(match[1]), int(match[2])
    return list(jobs[(number - 1) * len(jobs) // count : number * len(jobs) // count])
