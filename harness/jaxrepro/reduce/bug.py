"""What the reducer asks of each kind of bug."""

from abc import ABC, abstractmethod

from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.replay.replayer import Replayer
from jaxrepro.programs.endings import Outcome
from jaxrepro.reduce.candidate_runner import Judge, Trial
from jaxrepro.run.record import Record
from jaxrepro.search.strategies.first import Runs

RUNS_OF_A_RACE, RUNS_OF_A_FLAKE = 4, 12


class Bug(ABC):
    """A symptom, as the reducer follows it through ever shorter forms of the program."""

    kind: str  # the symptom's
    fixed: tuple[str, ...] = ()  # pieces of code that every candidate must still have
    can_be_judged_elsewhere = False  # arrays stay on a worker, and its timings are its own

    @abstractmethod
    def judge(self, trial: Trial) -> Runs | bool:
        """Whether the candidate keeps the bug, or how many runs it needs first."""

    @property
    def glance(self) -> Judge | None:
        """A test of one run, if that is seldom wrong."""
        return None

    def follow(self, trial: Trial) -> None:  # noqa: B027
        """Hear of a candidate that was accepted."""

    def failing_lines(self, trial: Trial) -> tuple[int, ...]:
        return ()

    def scripts(self, trial: Trial) -> list[str]:
        """Forms of it that fail by themselves: one that surely does, and then any shorter one."""
        return [trial.text]

    @abstractmethod
    def replayer(self, sides: Sides, trial: Trial) -> Replayer | None:
        """Say how to replay the finished script's module, if the bug may lie in one."""

    @property
    def may_be_a_mistake(self) -> bool:
        """Whether a program that is simply wrong could show the same."""
        return True

    def runs_to_confirm(self) -> tuple[int, float]:
        """Say how often to run the finished script, and how many of those runs must show it."""
        return RUNS_OF_A_RACE, RUNS_OF_A_RACE - 1

    def hits_of_script(self, trial: Trial, runs: Trial) -> list[Record]:
        """Pick the runs of the trial's finished script that show the bug, by its own check."""
        return [run for run in runs.bad if run["outcome"] is Outcome.FAIL]

    @property
    def may_change_values(self) -> bool:
        return True
