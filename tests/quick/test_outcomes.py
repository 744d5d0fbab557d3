"""How a run ends, for real processes that need no timeout."""

import pytest

from conftest import HERE, functions_in
from stuck_scripts import DEADLOCKS

ENDINGS = {
    "pass": ("print('fine')", "pass", None),
    "assert": ("assert 1 == 2, 'wrong'", "fail", None),
    "exception": ("{}['x']", "error", "KeyError"),
    "syntax": ("def (", "error", "SyntaxError"),
    "interrupt": ("raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
    "status": ("raise SystemExit(5)", "error", "5"),
    "status_like_a_signal": ("raise SystemExit(139)", "error", "139"),
    "printed_traceback": ("print('AssertionError: no'); raise SystemExit(1)", "error", "1"),
    "library_assertion": (
        "import heapq, threading; threading.Thread(group=1)",
        "error",
        "AssertionError",
    ),
    "skip": ("print('no such API'); raise SystemExit(77)", "skip", None),
    "segfault": ("import ctypes; ctypes.string_at(0)", "crash", "SIGSEGV"),
    "abort": ("import os; os.abort()", "crash", "SIGABRT"),
    "killed": ("import os; os.kill(os.getpid(), 9)", "crash", "SIGKILL"),
    "kills_its_group": ("import os; os.killpg(0, 15)", "crash", "SIGTERM"),
}


@pytest.mark.parametrize(("source", "outcome", "kind"), ENDINGS.values(), ids=ENDINGS)
def test_ending(jaxrepro, source, outcome, kind):
    result = jaxrepro("run", jaxrepro.script(source), *HERE, "--json")
    (record,) = result.lines
    assert (record["outcome"], record["kind"]) == (outcome, kind)
    assert result.returncode == (outcome not in ("pass", "skip"))
    assert (record["signature"] is None) == (outcome in ("pass", "skip"))


def test_a_skip_keeps_its_reason(jaxrepro):
    assert jaxrepro.run(ENDINGS["skip"][0])["message"] == "no such API"


@pytest.mark.parametrize("source", DEADLOCKS.values(), ids=DEADLOCKS)
def test_deadlock_is_called_before_the_timeout(jaxrepro, source):
    record = jaxrepro.run(source, "--timeout", 100)
    assert (record["outcome"], record["kind"], record["notes"]) == ("hang", "deadlock", [])
    assert record["wall_s"] < record["timeout_s"]
    assert "stuck" in functions_in(record)
