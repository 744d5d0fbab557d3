"""Which releases bear out a script's claims: both sides of each edge, and each control. Pure."""

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence

from jaxrepro.envs.releases.table import Build
from jaxrepro.programs.facts import Config, Cost
from jaxrepro.programs.targets import Target
from jaxrepro.system.errors import UsageError
from jaxrepro.track.claims.checks import Check, CostCheck, OutcomeCheck, stated_rate


def _edges(
    releases: Sequence[Build], claim: Callable[[Build], Hashable]
) -> Iterator[tuple[Build, str, Build]]:
    """Give each release to run, why, and the bad release that it speaks for."""
    start = 0
    for stated, stretch in itertools.groupby(releases, claim):
        end = start + len(list(stretch))
        if stated:
            first, last = releases[start], releases[end - 1]
            if start and not claim(releases[start - 1]):
                yield releases[start - 1], "before the range", first
            if start and first is not last:
                yield first, "first of the range", first
            yield last, "last of the range" if end < len(releases) else "newest release", last
            if end < len(releases) and not claim(releases[end]):
                yield releases[end], "after the range", last
        start = end


def _ends_for(control: Config, bad: Sequence[Build]) -> list[Build]:
    """The oldest and the newest bad release of each stretch on which it is said to hold."""
    stretches = itertools.groupby(
        bad, lambda r: control.applies_to(r.version) and not control.is_bad_on(r.version)
    )
    holding = [list(stretch) for holds, stretch in stretches if holds]
    return [end for each in holding for end in (each[:1] + each[1:][-1:])]


def _without_gaps(case: Config, releases: Sequence[Build]) -> list[Build]:
    """Leave out the releases on which a case is skipped, so that the next is the neighbour."""
    runs = [place for place, release in enumerate(releases) if case.applies_to(release.version)]
    gaps = set(range(runs[0], runs[-1])) - set(runs) if runs else set()
    return [release for place, release in enumerate(releases) if place not in gaps]


def _outcome_checks(
    case: Config, controls: Sequence[Config], releases: Sequence[Build]
) -> Iterator[Check]:
    for release, why, bad in _edges(releases, lambda r: tuple(case.expectations(r.version))):
        yield OutcomeCheck(case, release, why, stated_rate(case, bad.version))
    failing = [release for release in releases if case.expectations(release.version)]
    for control in controls:
        for end in _ends_for(control, failing):
            yield OutcomeCheck(control, end, control.role, stated_rate(case, end.version))


def control_of(cost: Cost, releases: Sequence[Build]) -> Build:
    for release in releases:
        if release.version == cost.control:
            return release
    raise UsageError(
        f"The control {cost.control} is not in the release table.",
        "Name a release that `jaxrepro releases` lists.",
    )


def _cost_checks(
    case: Config, cost: Cost, controls: Sequence[Config], releases: Sequence[Build]
) -> Iterator[Check]:
    control = case, control_of(cost, releases)
    for release, why, _ in _edges(releases, lambda r: cost.covers(r.version)):
        if release is not control[1]:
            yield CostCheck(case, release, why, cost, control, cost.covers(release.version))
    costly = [release for release in releases if cost.covers(release.version)]
    for cure in controls:
        for end in _ends_for(cure, costly):
            yield CostCheck(cure, end, cure.role, cost, control, is_bad=False)


def checks_for(target: Target, configs: Sequence[Config], releases: Sequence[Build]) -> list[Check]:
    cases = [config for config in configs if config.expect or config.costs]
    controls = [config for config in configs if config.role != "case" and config not in cases]
    if not target.facts.uses_jax:
        rate = min((stated_rate(case, None) for case in cases), default=1)
        return [OutcomeCheck(config, None, config.role, rate) for config in configs]
    if not cases:
        return [OutcomeCheck(configs[0], releases[-1], "newest release")]
    checks: list[Check] = []
    for case in cases:
        runnable = _without_gaps(case, releases)
        own = [] if case.through else controls  # they are forms of the main case
        checks += _outcome_checks(case, own, runnable)
        for cost in case.costs:
            checks += _cost_checks(case, cost, own, runnable)
    return checks
