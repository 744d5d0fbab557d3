"""Run the finished script as its reader will, and see whether its module alone shows the bug."""

import contextlib
from dataclasses import dataclass, replace

from jaxrepro.endings import Outcome
from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.candidate_runner import CandidateRunner, Trial
from jaxrepro.reduce.failures import SameFailure
from jaxrepro.reduce.outputs import SameChange
from jaxrepro.reduce.symptom import RUNS_OF_A_FLAKE, RUNS_OF_A_RACE
from jaxrepro.rewriting.layout import with_sorted_imports
from jaxrepro.runner.record import Record, timed_out
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.strategies.first import Runs
from jaxrepro.upgrade import replay
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.sides import Sides

LEAST_SHARE_OF_THE_RATE = 0.5
_LIE_IN_PYTHON = Symptom.ERROR, Symptom.FAIL


@dataclass(frozen=True)
class Confirmed:
    script: str
    trial: Trial  # of its working form
    failure: Record
    rate: tuple[int, int]


def _ever_earlier(history: list[Trial]) -> list[Trial]:
    """The last, then the 2nd, 4th and 8th from the end, and so on to the first."""
    places = (len(history) - 2**power for power in range(len(history).bit_length()))
    return [history[place] for place in dict.fromkeys((*places, 0))]


def _runs_and_least_hits(bug: Bug, trial: Trial) -> tuple[int, float]:
    if any(map(timed_out, trial.bad)):
        return 1, 1
    if isinstance(bug, SameFailure) and bug.is_flaky:
        expected = RUNS_OF_A_FLAKE * bug.rate[0] / sum(bug.rate)
        return RUNS_OF_A_FLAKE, max(LEAST_SHARE_OF_THE_RATE * expected, 1)
    return RUNS_OF_A_RACE, RUNS_OF_A_RACE - 1


def _confirmed(runner: CandidateRunner, bug: Bug, trial: Trial, script: str) -> Confirmed | None:
    count, least_hits = _runs_and_least_hits(bug, trial)
    # The empty line makes it a new candidate, so that none of the runs that chose it counts.
    runs = runner.runs(script + "\n", Runs(count, 2))
    if isinstance(bug, SameFailure):
        bug.follow(trial)
        hits = bug.hits_in(runs)
    else:
        hits = [run for run in runs.bad if run["outcome"] is Outcome.FAIL]
    is_kept = len(hits) >= least_hits and all(map(passed, runs.good))
    return Confirmed(script, trial, hits[0], (len(hits), len(runs.bad))) if is_kept else None


def confirm(
    runner: CandidateRunner,
    bug: Bug,
    history: list[Trial],
    whole_timeout_s: float,
    notes: list[str],
) -> Confirmed | None:
    """The best script that holds up. A hang that only a timeout shows gets the whole of it."""
    best = history[-1]
    if any(map(timed_out, best.bad)):
        runner.timeouts_s = whole_timeout_s, runner.timeouts_s[1]
    attempts = [(best, True), *((trial, runner.stands_alone) for trial in _ever_earlier(history))]
    for trial, stands_alone in attempts:
        its_runner, forms = replace(runner, stands_alone=stands_alone), bug.scripts(trial)[::-1]
        for script in dict.fromkeys([with_sorted_imports(forms[0]), *forms]):
            if confirmed := _confirmed(its_runner, bug, trial, script):
                notes += _notes_on(its_runner, bug, confirmed, is_best=trial is best)
                return confirmed
    notes.append("When it was run afresh, no form of the script showed the bug often enough.")
    return None


def _notes_on(
    runner: CandidateRunner, bug: Bug, confirmed: Confirmed, *, is_best: bool
) -> list[str]:
    notes = {
        "A shorter form showed the bug too seldom when run afresh.": not is_best,
        "It may still need files from your folder.": not runner.stands_alone,
        "With no --good, nothing shows that the script is a correct program. Read it before you "
        "report it.": not runner.good and bug.symptom is not Symptom.CRASH,
        "This system has no Landlock, so only Python's own writes were kept in the scratch "
        "folder.": "confinement" in confirmed.failure.get("unseen", ()),
    }
    return [note for note, holds in notes.items() if holds]


def module_that_shows_it(runner: CandidateRunner, bug: Bug, confirmed: Confirmed) -> str | None:
    bad, good = runner.jobs_for(confirmed.trial.text)
    if bug.symptom in _LIE_IN_PYTHON or not (good.installation and bad.installation):
        return None
    ends = good.installation, bad.installation
    if timed_out(confirmed.failure):
        bad = bad.with_overrides(timeout_s=confirmed.trial.bad[0]["timeout_s"])
    sides = Sides.of(runner.driver, bad, *ends, bug.tolerance if isinstance(bug, SameChange) else 0)
    found = Findings("", "", sides.tolerance, symptom=bug.symptom, bad_runs=confirmed.trial.bad)
    with contextlib.suppress(replay.CannotDecide):
        return replay.module_alone(sides, found)
    return None
