"""Run the text of a candidate, on the bad side and the good one, in a folder of its own."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jaxrepro.reduce.rewriting.marks import marked
from jaxrepro.reduce.rewriting.opening import preload_of
from jaxrepro.reduce.rewriting.program import Program, Seen
from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.job import SAVED_OUTPUTS, Job
from jaxrepro.run.observed import told
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.probe import Probe
from jaxrepro.run.record import Record
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result, WholeRun, records_or_raise
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.first import FirstAccepted, Runs
from jaxrepro.system.hashing import digest
from jaxrepro.system.processes.protection import CausedByProtection
from jaxrepro.system.processes.warm import Preload

SCRIPT = "candidate.py"
_IMPORTS = """import contextlib, importlib, os
os.environ.update({variables!r})
for name in {modules!r}:
    with contextlib.suppress(ImportError):
        importlib.import_module(name)
"""


@dataclass(frozen=True)
class Trial:
    text: str
    bad: list[Record] = field(default_factory=list)
    good: list[Record] = field(default_factory=list)


Judge = Callable[[Trial], Runs | bool]


def _is_fit_to_share(code: str, scrub: Scrubber) -> bool:
    """Whether the code is free of secrets and of this machine's paths."""
    return "'/" not in code and scrub.without_secrets(code) == code


@dataclass
class CandidateRunner:
    driver: Driver
    job: Job
    good: Job | None  # the program on the good side
    folder: Path
    timeouts_s: tuple[float, float] = (0, 0)  # on the bad side and on the good one
    workers: Driver | None = None
    stands_alone: bool = False  # then it runs in an empty folder, not in the user's
    screens: bool = False  # then it runs in a fork of a process that has made its imports
    is_remote: bool = False  # then it runs on the workers

    @property
    def driver_of_candidates(self) -> Driver:
        return self.workers if self.workers and self.is_remote else self.driver

    def jobs_for(self, text: str) -> tuple[Job, Job]:
        (path := self.folder / digest(text) / SCRIPT).parent.mkdir(exist_ok=True)
        if not path.exists():
            path.write_text(text, encoding="utf-8")
        mark = digest(text, self.stands_alone)
        target = replace(
            self.job.target,
            name=SCRIPT,
            origin="script",
            fingerprint=mark,
            path=path,
            typed=None,
            module=None,
            document=None,
        )
        job = replace(
            self.job,
            target=target,
            is_cut_down=True,
            in_empty_folder=self.stands_alone,
            preload=preload_of(text) if self.screens else None,
        )
        job = job.observed_by(SAVED_OUTPUTS)
        bad, good = (
            job.with_overrides(timeout_s=s, waits_while_advancing=False) for s in self.timeouts_s
        )
        return bad, replace(good.on((self.good or good).installation), twin=True)

    def whole(self, text: str, like: Job) -> Job:
        """Make a job to run in place of a program that is no script, with that program's limits."""
        return replace(self.jobs_for(text)[0], overrides=like.overrides, stated=like.stated)

    def first_accepted(self, texts: Sequence[str], judge: Judge) -> list[tuple[Trial, bool | None]]:
        """Judge the texts in order, until one is accepted. The rest are left undecided."""

        def judged(index: int, bad: list[Result], good: list[Result]) -> Runs | bool:
            if any(isinstance(run, CausedByProtection) for run in (*bad, *good)):
                return False  # a cut can make it write where the program never did
            return judge(Trial(texts[index], records_or_raise(bad), records_or_raise(good)))

        axis = [job for text in texts for job in self.jobs_for(text)]
        self.driver_of_candidates.run(search := Search(axis, WholeRun(), FirstAccepted(judged)))
        runs = map(search.records, range(len(axis)))
        trials = (Trial(text, next(runs), next(runs)) for text in texts)
        return list(zip(trials, search.strategy.result(), strict=True))

    def accepted(self, text: str, judge: Judge) -> Trial | None:
        ((trial, verdict),) = self.first_accepted([text], judge)
        return trial if verdict else None

    def runs(self, text: str, totals: Runs) -> Trial:
        def until_done(trial: Trial) -> Runs | bool:
            return (len(trial.bad) >= totals.bad and len(trial.good) >= totals.good) or totals

        totals = totals if self.good else Runs(totals.bad)
        return self.first_accepted([text], until_done)[0][0]

    def imports_write_nothing(self, text: str) -> bool:
        """Whether its libraries may be imported ahead, which happens with no protection."""
        preload = preload_of(text) or Preload((), ())
        script = _IMPORTS.format(variables=dict(preload.variables), modules=preload.modules)
        trial = replace(self, screens=False, is_remote=False).runs(script, Runs(1, 1))
        return bool(trial.bad) and not any(run.get("wrote") for run in (*trial.bad, *trial.good))

    def noted(self, program: Program) -> Program:
        """Add to the program what one more run shows of its values."""
        logs: list[ProcessLog] = []
        job = self.jobs_for(marked(program))[0].observed_by("noted_values")
        self.driver.explain(job, Probe(on_logs=logs.extend))
        self.driver.ledger.runs += 1
        facts: dict[str, dict[str, Any]] = {
            kind: told(logs[::-1], kind) for kind in ("value", "reached", "reader")
        }
        scrub = Scrubber()
        readers = (program.nodes[int(number)] for number in facts["reader"])
        return replace(
            program,
            values={
                int(number): Seen(*seen)
                for number, seen in facts["value"].items()
                if _is_fit_to_share(" ".join(seen[:3]), scrub)
            },
            reached={int(number): int(time) for number, time in facts["reached"].items()},
            readers=frozenset(ast.unparse(r.func) for r in readers if isinstance(r, ast.Call)),
        )
