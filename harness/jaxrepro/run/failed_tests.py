"""Which of pytest's tests a command was in when it hung or crashed, or which ones failed."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.verdict.outcome import Verdict

MAX_NAMED = 3
_RUNNING = re.compile(r"([\d.]+) (.+) \((?:setup|call|teardown)\)\n")
_SUMMARY_LINE = re.compile(r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Tests:
    names: list[str] = field(default_factory=list)
    message: str = ""


def last_test_change(logs_folder: Path) -> int:
    """Say when a test last began or ended. A suite that keeps starting tests is not hanging."""
    with contextlib.suppress(OSError):
        return max((log.stat().st_mtime_ns for log in logs_folder.glob("*.test")), default=0)
    return 0


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def tests_of(logs: Sequence[ProcessLog], verdict: Verdict, output: str) -> Tests:
    if verdict.outcome in (Outcome.HANG, Outcome.CRASH):
        found = filter(None, (_RUNNING.match(log.text("test")) for log in logs))
        running = sorted((float(match[1]), match[2]) for match in found)
        # After a test's own time limit, the suite may have gone on to its end.
        limited = (log.facts["time_limit"]["test"] for log in logs if "time_limit" in log.facts)
        running = running or [(0, test.rpartition(" (")[0]) for test in limited if test]
        if not (names := list(dict.fromkeys(name for _, name in running))):
            return Tests()
        return Tests(names, ": ".join(filter(None, (f"in {_listed(names)}", verdict.message))))
    if verdict.outcome in (Outcome.FAIL, Outcome.ERROR) and "short test summary info" in output:
        names = list(dict.fromkeys(_SUMMARY_LINE.findall(output)))
        # With no exception, the message is only pytest's closing tally.
        said = "" if (verdict.kind or "").isdigit() else verdict.message
        if names:
            return Tests(names, ": ".join(filter(None, (f"failed: {_listed(names)}", said))))
    return Tests()
