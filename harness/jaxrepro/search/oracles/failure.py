"""Read a run as good, bad or neither, for the one failure that is being followed."""

from dataclasses import dataclass, field

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import Record
from jaxrepro.run.verdict.outcome import Verdict
from jaxrepro.run.verdict.signature import Failure, failure_of
from jaxrepro.search.oracles.base import Oracle, Result
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system.errors import JaxreproError, UsageError

_GRAVITY = {Outcome.HANG: 3, Outcome.CRASH: 3, Outcome.FAIL: 2, Outcome.ERROR: 1}
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")


def failure_in(result: Result) -> Failure | None:
    """Worked out afresh, so that a run stored by an older jaxrepro is read by today's rules."""
    if isinstance(result, JaxreproError):
        return None
    verdict = Verdict(result["outcome"], result["kind"], result["message"])
    return failure_of(verdict, result["stacks"])


@dataclass
class ThisFailure(Oracle[Reading]):
    followed: Failure | None = None
    picked: str | None = None  # text by which the user chose the failure; then that alone decides

    def read(self, candidate: int, result: Result) -> Reading:
        if isinstance(result, JaxreproError) or result["outcome"] is Outcome.SKIP:
            return Reading.OTHER
        if (failure := failure_in(result)) is None:
            return Reading.GOOD
        if self.picked:
            is_it = self.picked.lower() in f"{failure}\n{result['message']}".lower()
        else:
            is_it = self.followed is None or self.followed.is_like(failure)
        return Reading.BAD if is_it else Reading.OTHER


@dataclass
class GravestFailure(ThisFailure):
    """Follows the gravest failure so far. Among equals, the suspect's, or else the newest
    build's, so that the order in which runs finish does not choose."""

    suspect: int | None = None
    rank: tuple[int, bool, int] = (0, False, 0)
    unseen: list[int] = field(default_factory=list)  # the candidates, in the order to try them

    def wants(self) -> list[int]:
        """Ask for all candidates while it follows an exception, which is often a missing API."""
        is_mere_exception = self.rank[:2] == (_GRAVITY[Outcome.ERROR], False) and not self.picked
        return self.unseen if is_mere_exception else []

    def learn(self, candidate: int, result: Result) -> bool:
        self.unseen = [each for each in self.unseen if each != candidate]
        if isinstance(result, JaxreproError) or (failure := failure_in(result)) is None:
            return False
        _refuse_syntax_error(result)
        rank = _GRAVITY[result["outcome"]], candidate == self.suspect, candidate
        if rank <= self.rank or (self.picked and self.read(candidate, result) is not Reading.BAD):
            return False
        is_same = rank[:2] == self.rank[:2] and self.read(candidate, result) is Reading.BAD
        self.followed, self.rank = self.followed if is_same else failure, rank
        return not is_same


def _refuse_syntax_error(record: Record) -> None:
    if record["kind"] in _SYNTAX_ERRORS and not any(stack["frames"] for stack in record["stacks"]):
        raise UsageError(
            f"{record['repro']} does not parse: {record['message']}.",
            "Correct it, and run the command again.",
        )
