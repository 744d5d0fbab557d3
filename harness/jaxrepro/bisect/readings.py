"""Read a run as good, bad or neither, for the one failure or number that is being followed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from jaxrepro.bisect.lab import Result
from jaxrepro.bisect.search import Reading
from jaxrepro.errors import CannotInstall
from jaxrepro.runner.record import Record, describe
from jaxrepro.verdict.outcome import Verdict
from jaxrepro.verdict.signature import Failure, failure_of

GRAVITY = {"hang": 3, "crash": 3, "fail": 2, "error": 1}


def failure_in(result: Result) -> Failure | None:
    """Worked out afresh, so that a run stored by an older jaxrepro is read by today's rules."""
    if isinstance(result, CannotInstall):
        return None
    return failure_of(
        Verdict(result["outcome"], result["kind"], result["message"]), result["stacks"]
    )


def mentions(record: Record, text: str) -> bool:
    found = (str(failure_in(record) or ""), record["message"] if record["signature"] else "")
    return any(text.lower() in each.lower() for each in found)


def read_failure(result: Result, followed: Failure | None, picked: str | None = None) -> Reading:
    """`picked` is text by which the user chose the failure; then that alone decides."""
    if isinstance(result, CannotInstall):
        return Reading.OTHER
    if result["outcome"] == "pass":
        return Reading.GOOD
    failure = failure_in(result)
    same = (
        mentions(result, picked) if picked else followed and failure and followed.is_like(failure)
    )
    return Reading.BAD if same else Reading.OTHER


def value_in(result: Result, metric: str) -> float | None:
    if isinstance(result, CannotInstall) or result["outcome"] != "pass":
        return None
    built_in = {
        "wall_s": result["wall_s"],
        "cpu_s": result["cpu_s"],
        "peak_rss_mb": result["peak_rss_mb"],
    }
    return (built_in | result["metrics"]).get(metric)


@dataclass(frozen=True)
class Levels:
    """The two sides of a confirmed step."""

    metric: str
    good: float
    bad: float

    def read(self, result: Result) -> Reading:
        if (value := value_in(result, self.metric)) is None:
            return Reading.OTHER
        positive = min(self.good, self.bad) > 0
        middle = (self.good * self.bad) ** 0.5 if positive else (self.good + self.bad) / 2
        return Reading.BAD if (value > middle) == (self.bad > self.good) else Reading.GOOD


def evidence_of(results: Iterable[Result]) -> str:
    def words(result: Result) -> str:
        if isinstance(result, CannotInstall):
            return "cannot be installed"
        reason = result["outcome"] == "skip" and result["message"].partition("\n")[0][:80]
        return f"skip ({reason})" if reason else describe(result)

    counts = Counter(map(words, results))
    return ", ".join(f"{text} {count}/{counts.total()}" for text, count in counts.most_common())
