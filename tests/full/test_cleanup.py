"""Nothing outlives a run."""

import os
import signal
from pathlib import Path

import pytest

from conftest import HERE, eventually, is_alive

pytestmark = pytest.mark.usefixtures("watched")
FAMILY = """
    import os, signal, subprocess, sys, time
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "300"])
    loner = subprocess.Popen(["sleep", "300"], start_new_session=True, env={})
    daemon = subprocess.check_output("setsid sleep 300 >/dev/null 2>&1 & echo $!", shell=True)
    with open("partial", "w") as out:
        print(os.getppid(), os.getpid(), child.pid, loner.pid, int(daemon), file=out)
    time.sleep(0.5)
    os.rename("partial", "pids")
    time.sleep(float(sys.argv[1]))
"""


def start_family(jaxrepro, seconds, *flags):
    harness = jaxrepro.start(
        *("run", jaxrepro.script(FAMILY), *HERE, *flags, "--", seconds),
        start_new_session=True,
    )
    pids = eventually(lambda: jaxrepro.written_by_a_live_run("pids"))
    return harness, [int(pid) for pid in pids.split()]


@pytest.mark.parametrize(("seconds", "outcome"), [(1, "pass"), (300, "hang")])
def test_after_a_run_ends(jaxrepro, seconds, outcome):
    harness, pids = start_family(jaxrepro, seconds, "--timeout", 4)
    harness.communicate()
    assert not any(map(is_alive, pids))
    assert jaxrepro.stored()[0]["outcome"] == outcome


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_after_the_harness_is_signalled(jaxrepro, number):
    harness, pids = start_family(jaxrepro, 300)
    os.killpg(harness.pid, number)
    _, stderr = harness.communicate()
    eventually(lambda: not any(map(is_alive, pids)))
    assert "Traceback" not in stderr
    assert jaxrepro.stored() == []
    assert not list(Path(jaxrepro.env["TMPDIR"]).iterdir())
    if number == signal.SIGINT:
        assert (harness.returncode, "--resume" in stderr) == (130, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_after_the_keeper_is_killed(jaxrepro, number):
    harness, pids = start_family(jaxrepro, 300)
    os.kill(pids[0], number)
    harness.communicate()
    eventually(lambda: not any(map(is_alive, pids)))
    assert (harness.returncode, jaxrepro.stored()) == (3, [])
