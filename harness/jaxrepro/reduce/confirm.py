"""Run the finished script as its reader will, and see whether its module alone shows the bug."""

import contextlib
from dataclasses import dataclass, replace

from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.replay.replayer import CannotDecide
from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.candidate_runner import CandidateRunner, Trial
from jaxrepro.reduce.rewriting.layout import with_sorted_imports
from jaxrepro.run.record import Record, timed_out
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.strategies.first import Runs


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


def _confirmed(runner: CandidateRunner, bug: Bug, trial: Trial, script: str) -> Confirmed | None:
    count, least_hits = (1, 1) if any(map(timed_out, trial.bad)) else bug.runs_to_confirm()
    # The empty line makes it a new candidate, so that none of the runs that chose it counts.
    runs = runner.runs(script + "\n", Runs(count, 2))
    hits = bug.hits_of_script(trial, runs)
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
        "report it.": not runner.good and bug.may_be_a_mistake,
    }
    return [note for note, holds in notes.items() if holds]


def module_that_shows_it(runner: CandidateRunner, bug: Bug, confirmed: Confirmed) -> str | None:
    bad, good = runner.jobs_for(confirmed.trial.text)
    if timed_out(confirmed.failure):
        bad = bad.with_overrides(timeout_s=confirmed.trial.bad[0]["timeout_s"])
    sides = Sides.of(runner.driver, bad.on(good.installation), bad)
    with contextlib.suppress(CannotDecide):
        replayer = bug.replayer(sides, confirmed.trial) if bad.installation else None
        return replayer.module_alone() if replayer else None
    return None
