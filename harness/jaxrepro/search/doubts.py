"""Which failures are not yet to be believed, because a search may have caused them itself.

Runs side by side can disturb each other, through a port, a file or the load. And a run that was
ended early, as a suspected hang, may only have been slow.
"""

from collections.abc import Iterable, Sequence

from jaxrepro.endings import SPINS, Kind, Outcome
from jaxrepro.runner.record import Record, own_seconds
from jaxrepro.search.oracles.failure import failure_in
from jaxrepro.verdict.stacks import Frame, is_in_jax, own_frame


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
    compile_s = max((run.get("longest_compile_s", 0) for run in passes), default=0)

    def had_less(run: Record) -> bool:
        limit_s = run.get("compile_limit_s")
        return limit_s < compile_s if limit_s else run["timeout_s"] < slowest_s

    return list(filter(had_less, filter(is_suspected, runs)))


def distinct_failures(runs: Iterable[Record]) -> list[Record]:
    return list({run["signature"]: run for run in runs if run["signature"]}.values())


def ending_like(run: Record, others: Sequence[Record]) -> list[Record]:
    """Those of `others` that fail as `run` does."""
    failure = failure_in(run)
    theirs = {each["signature"]: failure_in(each) for each in distinct_failures(others)}
    alike = {name for name, other in theirs.items() if failure and other and failure.is_like(other)}
    return [each for each in others if each["signature"] in alike]


def _spinning_call(run: Record) -> Frame | None:
    """The line of the user's at which the main thread called into JAX, which never stops work."""
    if run["kind"] not in SPINS or not run["stacks"]:
        return None
    main = run["stacks"][0]
    return own_frame(main) if any(map(is_in_jax, main["frames"][:1])) else None


def is_inner_hang(run: Record) -> bool:
    """Whether it is a proved deadlock or spins in JAX. A wait for a port or a file is neither."""
    return run["kind"] == Kind.DEADLOCK or bool(_spinning_call(run))


def company_is_no_cause(hang: Record, everyone: Sequence[Record]) -> bool:
    """Whether it is an inner hang that has also shown alone, on any candidate."""
    return is_inner_hang(hang) and any(
        hang["kind"] == Kind.DEADLOCK or _spinning_call(hang) == _spinning_call(alone)
        for alone in filter(ran_alone, ending_like(hang, everyone))
    )


def is_confirmed(failure: Record, own: Sequence[Record], everyone: Sequence[Record]) -> bool:
    """`own` are the runs of the candidate that it showed on."""
    in_full = [run for run in ending_like(failure, own) if not is_suspected(run)]
    return any(map(ran_alone, in_full)) or (
        bool(in_full) and company_is_no_cause(failure, everyone)
    )
