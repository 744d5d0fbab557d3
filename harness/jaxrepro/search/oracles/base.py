"""What every oracle offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import Record, describe
from jaxrepro.search.strategies.base import R
from jaxrepro.system.errors import JaxreproError

Result = Record | JaxreproError  # a run, or why there was none


def passed(result: Result) -> Record | None:
    return (
        None
        if isinstance(result, JaxreproError) or result["outcome"] is not Outcome.PASS
        else result
    )


def records_or_raise(results: Sequence[Result]) -> list[Record]:
    """Give the runs, or raise the first reason why there was none."""
    for trouble in (each for each in results if isinstance(each, JaxreproError)):
        raise trouble
    return [each for each in results if not isinstance(each, JaxreproError)]


class Oracle(ABC, Generic[R]):
    @abstractmethod
    def read(self, candidate: int, result: Result) -> R: ...

    def learn(self, candidate: int, result: Result) -> bool:
        """Sees each result before it is read. Returns whether earlier ones now read otherwise."""
        return False

    def describe(self, result: Result) -> str:
        """Say in a few words what the run showed."""
        if isinstance(result, JaxreproError):
            return "cannot be installed"
        reason = result["outcome"] is Outcome.SKIP and result["message"].partition("\n")[0][:80]
        return f"skip ({reason})" if reason else describe(result)

    def wants(self) -> list[int]:
        """The candidates that it must see, or see once more, before its readings can be trusted."""
        return []


class WholeRun(Oracle[Result]):
    """For a strategy that needs more of a run than good or bad."""

    def read(self, candidate: int, result: Result) -> Result:
        return result
