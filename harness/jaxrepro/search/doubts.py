"""Which failures are not yet to be believed, because a search may have caused them itself.

Runs side by side can disturb each other, through a port, a file or the load. And a run that was
ended early, as a suspected hang, may only have been slow.
"""

from collections.abc import Iterable, Sequence

from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.inner_hang import is_inner_hang, spinning_call
from jaxrepro.run.record import Record, own_seconds
from jaxrepro.search.oracles.failure import failure_in


def ran_alone(run: Record) -> bool:
    return run.get("solo", False) or run["alone"]


def is_suspected(run: Record) -> bool:
    return run.get("suspected", False)


def is_beyond_doubt(run: Record) -> bool:
    return ran_alone(run) and not is_suspected(run)


def ended_too_early(runs: Sequence[Record]) -> list[Record]:
    """The suspected hangs that were given less time than one of the passes took."""
    passes = [run for run in runs if run["outcome"] is Outcome.PASS]
    slowest_s = max(map(own_seconds, passes), default=0)
    return [run for run in runs if is_suspected(run) and run["timeout_s"] < slowest_s]


def distinct_failures(runs: Iterable[Record]) -> list[Record]:
    return list({run["signature"]: run for run in runs if run["signature"]}.values())


def ending_like(run: Record, others: Sequence[Record]) -> list[Record]:
    """Pick those of `others` that fail as `run` does."""
    failure = failure_in(run)
    theirs = {each["signature"]: failure_in(each) for each in distinct_failures(others)}
    alike = {name for name, other in theirs.items() if failure and other and failure.is_like(other)}
    return [each for each in others if each["signature"] in alike]


def company_is_no_cause(hang: Record, everyone: Sequence[Record]) -> bool:
    """Whether it is an inner hang that has also shown alone, on any candidate."""
    return is_inner_hang(hang) and any(
        hang["kind"] == Kind.DEADLOCK or spinning_call(hang) == spinning_call(alone)
        for alone in filter(ran_alone, ending_like(hang, everyone))
    )


def is_confirmed(failure: Record, own: Sequence[Record], everyone: Sequence[Record]) -> bool:
    """Whether a failure can be believed. `own` are the runs of the candidate that it showed on."""
    in_full = [run for run in ending_like(failure, own) if not is_suspected(run)]
    return any(map(ran_alone, in_full)) or (
        bool(in_full) and company_is_no_cause(failure, everyone)
    )
