"""After a test has crashed or hung, start the command again for the tests that remain."""

from collections.abc import Callable
from dataclasses import replace

from jaxrepro.run.job import Job
from jaxrepro.run.record import WHOLE_RUN, Record
from jaxrepro.run.tests.logged import Logged

MAX_RESTARTS = 20


def _can_go_on(logged: Logged | None) -> bool:
    if logged is None or logged.stops_early or logged.left == 0:
        return False
    return any(name != WHOLE_RUN for name in logged.unended)


def _add(record: Record, more: Record) -> None:
    """The outcome stays that of the first process."""
    record["test_results"] = more.get("test_results", {}) | record["test_results"]
    record["tests_left"] = more.get("tests_left")
    record["wall_s"] = round(record["wall_s"] + more["wall_s"], 4)
    record["cpu_s"] = round(record["cpu_s"] + more["cpu_s"], 4)
    record["peak_rss_mb"] = max(record["peak_rss_mb"], more["peak_rss_mb"])
    record["tests"] = [*record.get("tests", ()), *more.get("tests", ())]


def with_remaining_tests(job: Job, run: Callable[[Job], tuple[Record, Logged | None]]) -> Record:
    (record, logged), choice, restarts = run(job), job.overrides.tests, 0
    while choice.goes_on and logged and _can_go_on(logged) and restarts < MAX_RESTARTS:
        choice, restarts = replace(choice, done=(*choice.done, *logged.done)), restarts + 1
        more, logged = run(job.with_overrides(tests=choice))
        _add(record, more)
    if restarts:
        times = "once" if restarts == 1 else f"{restarts} times"
        record["notes"].append(f"the command was started again {times}, for the remaining tests")
    return record
