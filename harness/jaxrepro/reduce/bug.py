"""What the reducer asks of each kind of bug."""

from abc import ABC, abstractmethod

from jaxrepro.reduce.candidate_runner import Judge, Trial
from jaxrepro.search.strategies.first import Runs
from jaxrepro.upgrade.findings import Symptom


class Bug(ABC):
    symptom: Symptom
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

    @property
    def may_change_values(self) -> bool:
        return True
