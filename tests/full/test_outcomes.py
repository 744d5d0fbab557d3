"""Every outcome and kind, from real processes."""

import os
import subprocess
import sys

import pytest

from conftest import HERE, eventually, functions_in, in_namespace
from quiet_scripts import QUIET_SCRIPTS
from stuck_scripts import DEADLOCKS


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("while True: pass", "busy"),
        ("import time; time.sleep(99)", "waiting"),
        ("import threading as t; t.Thread(target=t.Event().wait).start()", "exit"),
        ("import atexit, time; atexit.register(time.sleep, 99)", "exit"),
    ],
)
def test_other_hangs(jaxrepro, source, kind):
    record = jaxrepro.run(source, "--timeout", 2)
    assert (record["outcome"], record["kind"]) == ("hang", kind)
    assert record["stacks"]


def test_quiet_scripts_are_healthy(jaxrepro):
    scripts = [
        jaxrepro.script(source, f"quiet_{name}.py") for name, source in QUIET_SCRIPTS.items()
    ]
    result = jaxrepro("run", *scripts, *HERE, "--json", "--jobs", len(scripts))
    assert {r["repro"]: r["outcome"] for r in result.lines} == dict.fromkeys(scripts, "pass")


@pytest.mark.parametrize("way", ["fifo", "semaphore"])
def test_waiting_for_a_process_outside_the_run_is_no_deadlock(jaxrepro, way):
    os.mkfifo(jaxrepro.folder / "fifo")
    source = {
        "fifo": "import os; os.read(os.open('fifo', os.O_RDWR), 1)",
        "semaphore": f"""
            import _multiprocessing
            _multiprocessing.SemLock(1, 0, 1, "/jaxrepro-test-{os.getpid()}", False).acquire()
        """,
    }[way]
    assert jaxrepro.run(source, "--timeout", 3)["kind"] == "waiting"
    assert not os.path.exists(f"/dev/shm/sem.jaxrepro-test-{os.getpid()}")


def test_when_in_doubt_the_timeout_decides_and_says_so(jaxrepro):
    source = "import signal, threading; signal.signal(14, print); threading.Event().wait()"
    record = jaxrepro.run(source, "--timeout", 3)
    assert record["kind"] == "waiting"
    assert "SIGALRM" in record["notes"][0]


def test_stacks_need_no_right_to_ptrace(jaxrepro):
    """A process that is not dumpable hides its waits from anyone without CAP_SYS_PTRACE."""
    drop = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    source = """
        import ctypes, threading
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
        def stuck(): threading.Event().wait()
        stuck()
    """
    record = jaxrepro.run(source, "--timeout", 3, prefix=drop)
    assert (record["kind"], "stuck" in functions_in(record)) == ("waiting", True)
    assert "no permission" in record["notes"][0]


def test_without_proc_the_timeout_decides(jaxrepro):
    hidden = in_namespace("mount -t tmpfs none /proc")
    record = jaxrepro.run(DEADLOCKS["two_locks"], "--timeout", 2, prefix=hidden)
    assert record["outcome"] == "hang"
    assert "no /proc" in record["notes"][0]
    assert "<module>" in functions_in(record)
    assert jaxrepro.run("import os; os.abort()", prefix=hidden)["kind"] == "SIGABRT"
    assert jaxrepro.run("", prefix=hidden)["outcome"] == "pass"


def test_time_without_a_core_does_not_count_towards_the_timeout(jaxrepro):
    core = max(os.sched_getaffinity(0))
    spin = (
        f"import os, time; os.sched_setaffinity(0, [{core}])\nwhile time.process_time() < %s: pass"
    )
    hogs = [subprocess.Popen([sys.executable, "-c", spin % 60]) for _ in range(2)]
    try:
        record = jaxrepro.run(spin % 1.5, "--timeout", 3)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert record["outcome"] == "pass"
    assert record["starved_s"] > 0


@pytest.mark.usefixtures("watched")
def test_a_suspended_harness_does_not_blame_the_script(jaxrepro):
    source = """
        import time
        print("yes", file=open("started", "w"), flush=True)
        time.sleep(0.3)
        print("x" * 10**6)
        time.sleep(0.3)
    """
    harness = jaxrepro.start("run", jaxrepro.script(source), *HERE, "--timeout", 4)
    eventually(lambda: jaxrepro.written_by_a_live_run("started"))
    os.system(f"kill -STOP {harness.pid}; sleep 4.5; kill -CONT {harness.pid}")
    harness.communicate()
    assert jaxrepro.stored()[0]["outcome"] == "pass"


def test_memory_limit_counts_the_whole_tree(jaxrepro):
    source = "import os, time; os.fork(); os.fork(); x = b'x' * 80_000_000; time.sleep(99)"
    record = jaxrepro.run(source, "--memory", "200M", "--timeout", 30)
    assert (record["outcome"], record["kind"]) == ("crash", "memory")
    assert record["stacks"]


def test_memory_that_forks_share_counts_once(jaxrepro):
    source = "import os, time; x = b'x' * 80_000_000; os.fork(); os.fork(); time.sleep(1)"
    assert jaxrepro.run(source, "--memory", "200M")["outcome"] == "pass"


def test_a_crash_keeps_every_thread_and_the_last_output(jaxrepro):
    record = jaxrepro.run("""
        import ctypes, threading
        ready = threading.Event()
        def bystander(): ready.set(); threading.Event().wait()
        threading.Thread(target=bystander).start(); ready.wait()
        print("x" * 100_000, "last words", end="")
        def culprit(): ctypes.string_at(0)
        culprit()
    """)
    assert {"bystander", "culprit"} <= functions_in(record)
    assert record["output"].endswith("last words")
    shown = jaxrepro("show", record["id"], status=0).stdout
    assert "def culprit(): ctypes.string_at(0)" in shown
    assert "last words" in shown
    assert not list(jaxrepro.folder.glob("core*"))


def test_a_crash_behind_a_shell_is_a_crash(jaxrepro):
    command = f"{sys.executable} -c 'import os; os.abort()'; exit $?"
    (record,) = jaxrepro("run", "--command", command, *HERE, "--json").lines
    assert (record["outcome"], record["kind"]) == ("crash", "SIGABRT")


def test_a_finished_python_does_not_make_a_later_hang_an_exit(jaxrepro):
    flags = ("--command", "python -c pass; sleep 99", "--timeout", 1.5)
    assert jaxrepro("run", *flags, *HERE, "--json").lines[0]["kind"] == "waiting"
