"""The steps of a triage that has a good side to compare with."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from jaxrepro.bisect.answer import Blame, Change
from jaxrepro.endings import SPINS
from jaxrepro.releases.table import Build
from jaxrepro.search.axes.workarounds import Workaround, workarounds_for
from jaxrepro.search.oracles.cost import CostIsBack, ThisCost
from jaxrepro.search.oracles.number import SideOfStep
from jaxrepro.search.tester import BuildTester
from jaxrepro.triage.case import Case
from jaxrepro.triage.cures import SilentCureHunt
from jaxrepro.triage.failure import failure_tester
from jaxrepro.upgrade import symptom
from jaxrepro.upgrade.candidates import old_defaults, passes_off
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.phase import narrow
from jaxrepro.upgrade.referee import rule_on
from jaxrepro.upgrade.replay import blame_by_replay, guilty_calls
from jaxrepro.upgrade.searches import output_question
from jaxrepro.upgrade.sides import Sides

TRIAL_TAKES, TRIAL_ADDS_S = 3, 5  # a workaround that is slower than this is none


def explain(sides: Sides, found: Findings) -> None:
    """Find the line or the function, and which side is right."""
    if found.symptom in (Symptom.SLOWDOWN, Symptom.MEMORY):
        narrow(sides, found)
    elif found.symptom in (Symptom.OUTPUT, Symptom.FAIL):
        if not found.computation:
            symptom.compare_computations(sides, found)
        if found.computation:
            found.ruling = rule_on(sides, found.computation)


def has_a_module(case: Case) -> bool:
    """Whether one computation may be behind it. Observing would hide a deadlock."""
    assert case.upgrade
    if case.failure and case.upgrade.symptom is Symptom.HANG:
        return case.failure["kind"] in SPINS
    is_a_modules_cost = case.upgrade.phase in ("compile", "run") and not case.upgrade.is_dispatch
    return bool(case.failure or case.upgrade.computation or is_a_modules_cost)


def more_workarounds(sides: Sides, case: Case, usual: Sequence[Workaround]) -> list[Workaround]:
    """The usual ones with those that the two sides suggest, the least first."""
    found = case.upgrade
    assert found
    call = guilty_calls(sides, found)[1] if has_a_module(case) else None
    every = [
        *usual,
        *old_defaults(sides, found.notes),
        *(passes_off(sides, call.name) if call else []),
    ]
    by_line: dict[str, Workaround] = {}
    for workaround in sorted(every, key=lambda each: each.reach):
        by_line.setdefault(workaround.line, workaround)
    return list(by_line.values())


def silent_hunt(sides: Sides, case: Case, *, is_wanted: bool) -> SilentCureHunt:
    found = case.upgrade
    assert found
    usual = workarounds_for(found.bad_runs[0], [found.symptom])
    tried = more_workarounds(sides, case, usual) if is_wanted else []
    if found.symptom is Symptom.OUTPUT:
        return SilentCureHunt(*output_question(sides, found), tried)
    assert found.growth and found.growth_job
    timeout_s = TRIAL_TAKES * max(run["wall_s"] for run in found.growth.bad_runs) + TRIAL_ADDS_S
    job = found.growth_job.with_overrides(timeout_s=round(timeout_s))
    return SilentCureHunt(
        replace(job, alone=found.symptom is Symptom.SLOWDOWN), CostIsBack(found.growth), tried
    )


def tester_for(sides: Sides, case: Case) -> BuildTester:
    """One that reads any other build by the symptom."""
    found = case.upgrade
    assert found
    if case.failure:
        return failure_tester(sides.driver, sides.bad, case)
    if found.symptom is Symptom.OUTPUT:
        return BuildTester(sides.driver, *output_question(sides, found))
    assert found.growth and found.growth_job
    oracle = SideOfStep(ThisCost(found.growth.part), *found.growth.levels)
    return BuildTester(sides.driver, found.growth_job, oracle)


def changes_between(found: Findings, changes: Sequence[Change]) -> list[Change]:
    if not found.are_releases:
        return list(changes)
    low, high = sorted(map(Version, (found.good, found.bad)))
    return [
        c for c in changes if low <= Version(c.before.version) and Version(c.after.version) <= high
    ]


def replay_the_change(sides: Sides, case: Case) -> None:
    """Between the neighbouring releases at which it changed, or else between the two sides."""
    found = case.upgrade
    assert found
    change = next(
        iter(changes_between(found, case.releases.changes if case.releases else [])), None
    )
    if case.missing_name or (change.other_packages if change else not found.are_releases):
        return
    if not has_a_module(case):
        found.replayed = Blame(None, "replay cannot decide: it does not lie in one module")
        return
    if call := guilty_calls(sides, found)[1]:
        case.module, found.module = call.name, call.module_text()
    ends = [
        job.installation for job in (sides.good, sides.bad) if isinstance(job.installation, Build)
    ]
    old, new = (
        (change.before, change.after) if change else sorted(ends, key=lambda b: Version(b.version))
    )
    if change:
        sides = sides.on(*(change.held or (old, new))[:: 1 if change.direction == "broke" else -1])
    found.replayed = blame_by_replay(sides, found, old, new)
    if change and found.replayed.package:
        change.blame = found.replayed
