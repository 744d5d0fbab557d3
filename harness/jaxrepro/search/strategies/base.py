"""What every strategy offers, and the readings that most of them take."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import Generic, TypeVar

R = TypeVar("R")  # a reading


class Reading(Enum):
    GOOD = auto()
    BAD = auto()
    OTHER = auto()  # it failed in another way, skipped, or could not be installed


class Strategy(ABC, Generic[R]):
    confirms_alone = False  # whether it believes only failures that also show alone

    @abstractmethod
    def start(self, readings: Sequence[Sequence[R]]) -> None:
        """Begin, or begin again, from these readings of each candidate."""

    @abstractmethod
    def ask(self, count: int, pending: Sequence[int]) -> list[int]:
        """Up to `count` candidates to run beside the `pending` ones. It changes nothing."""

    @abstractmethod
    def tell(self, candidate: int, reading: R) -> None: ...

    @abstractmethod
    def result(self) -> object:
        """The answer so far."""

    @property
    def is_finished(self) -> bool:
        return not self.ask(1, [])

    def sitting_of(self, candidate: int) -> list[int]:
        """The candidates to time in turns with one that it has asked for, that one included."""
        return [candidate]

    def can_do_without(self, candidate: int) -> bool:
        """Whether a run in flight may be cancelled."""
        return self.is_finished

    def rests_on(self) -> list[int]:
        """The candidates whose failures the answer rests on."""
        return []

    def may_rest_on(self, candidate: int) -> bool:
        """Whether the answer would probably rest on a failure of this candidate."""
        return False
