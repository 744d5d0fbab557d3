"""Which of pytest's tests a command was in when it hung or crashed, or which ones failed."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from jaxrepro.runner.hook import ProcessLog
from jaxrepro.verdict.outcome import Verdict

MAX_NAMED = 3
_RUNNING = re.compile(r"([\d.]+) (.+) \((?:setup|call|teardown)\)\n")
_SUMMARY_LINE = re.compile(r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Tests:
    names: list[str] = field(default_factory=list)
    message: str = ""
    note: str = ""


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def tests_of(logs: Sequence[ProcessLog], verdict: Verdict, output: str) -> Tests:
    if verdict.outcome in ("hang", "crash"):
        found = filter(None, (_RUNNING.match(log.text("test")) for log in logs))
        running = sorted((float(match[1]), match[2]) for match in found)
        if not (names := list(dict.fromkeys(name for _, name in running))):
            return Tests()
        seconds = time.time() - running[0][0]
        return Tests(
            names,
            ": ".join(filter(None, (f"in {_listed(names)}", verdict.message))),
            f"that test had run for {seconds:.0f} s; a slow suite needs a longer --timeout",
        )
    if verdict.outcome == "error" and "short test summary info" in output:
        names = list(dict.fromkeys(_SUMMARY_LINE.findall(output)))
        return Tests(names, f"failed: {_listed(names)}" if names else "")
    return Tests()
