"""Run the finished script as its reader will, and see whether its module alone shows the bug."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from jaxrepro.endings import Outcome
from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.failures import SameFailure
from jaxrepro.reduce.lab import Lab, Trial
from jaxrepro.reduce.symptom import RUNS_OF_A_FLAKE, RUNS_OF_A_RACE
from jaxrepro.rewriting.layout import with_sorted_imports
from jaxrepro.runner.record import Record, timed_out
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.strategies.first import Runs
from jaxrepro.upgrade import replay
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.sides import Sides

LEAST_SHARE_OF_THE_RATE = 0.5


@dataclass(frozen=True)
class Confirmed:
    script: str
    trial: Trial  # of its working form
    failure: Record
    rate: tuple[int, int]


def _ever_earlier(history: list[Trial]) -> Iterator[Trial]:
    steps_back = (2**power - 1 for power in range(len(history).bit_length() + 1))
    return (
        history[at] for at in dict.fromkeys(max(len(history) - 1 - back, 0) for back in steps_back)
    )


def _confirmed(lab: Lab, bug: Bug, trial: Trial, script: str) -> Confirmed | None:
    failure = bug if isinstance(bug, SameFailure) else None
    count = RUNS_OF_A_FLAKE if failure and failure.is_flaky else RUNS_OF_A_RACE
    count = 1 if any(map(timed_out, trial.bad)) else count
    # The empty line makes it a new candidate, so that none of the runs that chose it counts.
    runs = lab.runs(script + "\n", Runs(count, 2))
    if failure:
        failure.check = ""
    hits = (
        failure.hits_in(runs) if failure else [r for r in runs.bad if r["outcome"] is Outcome.FAIL]
    )
    rate = failure.rate[0] / sum(failure.rate) if failure else 1
    is_kept = hits and len(hits) >= LEAST_SHARE_OF_THE_RATE * rate * count + (rate == 1) * (
        count > 1
    )
    if is_kept and all(map(passed, runs.good)):
        return Confirmed(script, trial, hits[0], (len(hits), len(runs.bad)))
    return None


def confirm(
    lab: Lab, bug: Bug, history: list[Trial], whole_timeout_s: float, notes: list[str]
) -> Confirmed | None:
    """The best script that holds up. A hang that only a timeout shows gets the whole of it."""
    if any(map(timed_out, history[-1].bad)):
        lab.timeouts_s = whole_timeout_s, lab.timeouts_s[1]
    places = (True,) if lab.stands_alone else (True, False)
    for trial in _ever_earlier(history):
        forms = bug.scripts(trial)[::-1]
        for lab.stands_alone in places if trial is history[-1] else (False,):
            for script in dict.fromkeys([with_sorted_imports(forms[0]), *forms]):
                if confirmed := _confirmed(lab, bug, trial, script):
                    notes += _notes_on(lab, bug, confirmed, is_best=trial is history[-1])
                    return confirmed
    notes.append("When it was run afresh, no form of the script showed the bug often enough.")
    return None


def _notes_on(lab: Lab, bug: Bug, confirmed: Confirmed, *, is_best: bool) -> list[str]:
    notes = {
        "A shorter form showed the bug too seldom when run afresh.": not is_best,
        "It may still need files from your folder.": not lab.stands_alone,
        "With no --good, nothing shows that the script is a correct program. Read it before you "
        "report it.": not lab.good and bug.symptom is not Symptom.CRASH,
        "This system has no Landlock, so only Python's own writes were kept in the scratch "
        "folder.": "confinement" in confirmed.failure.get("unseen", ()),
    }
    return [note for note, holds in notes.items() if holds]


def module_that_shows_it(lab: Lab, bug: Bug, confirmed: Confirmed) -> str | None:
    """For a crash, a hang or a changed value."""
    bad, good = lab.jobs_for(confirmed.trial.text)
    ends = good.installation, bad.installation
    if bug.symptom not in (Symptom.CRASH, Symptom.HANG, Symptom.OUTPUT) or not (
        ends[0] and ends[1]
    ):
        return None
    if timed_out(confirmed.failure):
        bad = bad.with_overrides(timeout_s=confirmed.trial.bad[0]["timeout_s"])
    sides = Sides.of(lab.driver, bad, ends[0], ends[1], getattr(bug, "tolerance", 0))
    found = Findings("", "", sides.tolerance, symptom=bug.symptom, bad_runs=confirmed.trial.bad)
    with contextlib.suppress(replay.CannotDecide):
        return replay.module_alone(sides, found)
    return None
