"""Deadlocks among ordinary threads, their healthy twins, and the stacks of a hang."""

import os
import platform
import signal
import socket
import struct
import subprocess
import time

import pytest

from commands import python_of
from conftest import HERE, eventually, functions_in
from jaxrepro.run.verdict.outcome import Verdict
from jaxrepro.run.verdict.signature import failure_of
from jaxrepro.run.verdict.stacks import waits_in_python
from jaxrepro.run.watching.native_code import Code, NativeView
from jaxrepro.run.watching.proof import who_waits
from jaxrepro.run.watching.sampler import take_sample
from jaxrepro.run.written import kept_files
from quiet_scripts import QUIET_JAX_SCRIPTS
from side_threads import COMPANIONS, STUCK_LINE, deadlock_beside

STUCK = """
import threading
gate = threading.Lock()
def fit():
    with gate:
        gate.acquire()
"""
IN_FIT = "fit: gate.acquire()"


def run_all(jaxrepro, sources, *flags):
    scripts = [jaxrepro.script(source, f"{name}_case.py") for name, source in sources.items()]
    result = jaxrepro("run", *scripts, *flags, "--json")
    assert len(result.lines) == len(scripts), result.stderr
    return {record["repro"].removesuffix("_case.py"): record for record in result.lines}


def test_a_callback_deadlock_is_called_beside_any_thread(jaxrepro):
    sources = {name: deadlock_beside(name) for name in COMPANIONS}
    records = run_all(jaxrepro, sources, "--jax", "0.4.38", "--timeout", 60)
    signatures = {name: record["signature"] for name, record in records.items()}
    assert signatures == dict.fromkeys(COMPANIONS, f"hang/deadlock | log_epoch: {STUCK_LINE}")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the certain test is for x86-64")
def test_a_leftover_address_on_the_stack_does_not_hide_a_wait_in_xla(jaxrepro):
    script = jaxrepro.script(deadlock_beside("signal_handlers"))
    job = subprocess.Popen([python_of(jaxrepro, "0.4.38"), script], cwd=jaxrepro.folder)

    def main_thread_once_stuck():
        before = take_sample([job.pid], every_wait=True).threads
        time.sleep(1)
        return before == take_sample([job.pid], every_wait=True).threads and before[job.pid]

    try:
        main, view = eventually(main_thread_once_stuck), NativeView(job.pid)
        numpy = next(m for m in view.mappings if "/numpy/" in m.path and "x" in m.permissions)
        with open(f"/proc/{job.pid}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), struct.pack("Q", numpy.start), main.stack_pointer + 32)
        assert (view.who_waits(main.stack_pointer), who_waits(view, main)) == (None, Code.XLA)
    finally:
        job.kill()
        job.wait()


@pytest.mark.parametrize("version", ["0.4.38", "latest"])
def test_a_callback_that_is_slow_or_fed_later_is_healthy(jaxrepro, version):
    has_infeed = version != "latest"
    sources = {n: source for n, source in QUIET_JAX_SCRIPTS.items() if has_infeed or n != "infeed"}
    records = run_all(jaxrepro, sources, "--jax", version, "--jobs", 4)
    assert {name: r["outcome"] for name, r in records.items()} == dict.fromkeys(sources, "pass")


def test_a_thread_that_might_release_a_lock_is_named_and_the_line_is_kept(jaxrepro):
    aside = "import asyncio, threading, time\n{}\nthreading.Thread({}, daemon=True).start()"
    sources = {
        "timer": aside.format("def pulse():\n    while 1: time.sleep(1)", "target=pulse"),
        "listener": aside.format("", "target=asyncio.new_event_loop().run_forever, name='rpc'"),
        "handler": "import signal; signal.signal(signal.SIGHUP, print)",
    }
    sources = {name: source + STUCK + "fit()" for name, source in sources.items()}
    records = run_all(jaxrepro, sources, *HERE, "--timeout", 4, "--jobs", 3)
    for name, doubt in (("timer", "in pulse"), ("listener", "'rpc'"), ("handler", "SIGHUP")):
        assert records[name]["signature"] == f"hang/waiting | {IN_FIT}"
        assert records[name]["stuck_at"]["source"] == "gate.acquire()"
        assert doubt in records[name]["notes"][0]
    flags = (*HERE, "--timeout", 3, "--max-time", 20, "--json")
    (triage,) = jaxrepro("triage", "timer_case.py", *flags, status=0).lines
    assert triage["pattern"] == "own-lock"


def test_the_main_threads_line_survives_what_programs_do(jaxrepro):
    before = {
        "crowd": "import threading\ne = threading.Event()\n"
        "for _ in range(150): threading.Thread(target=e.wait, daemon=True).start()",
        "closed": "import os; os.closerange(3, 4096)",
        "reused": "import os; os.dup2(os.open('data', os.O_WRONLY | os.O_CREAT), 501)",
        "masked": "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())",
        "idle_pool": "import concurrent.futures as f; p = f.ProcessPoolExecutor(2); p.submit(int)",
        "idle_consumer": "import queue, threading\ndef drain(): queue.Queue().get()\n"
        "threading.Thread(target=drain, daemon=True).start()",
        "every_handler": "import signal\n"
        "for n in signal.valid_signals() - {9, 19}:\n"
        "    signal.signal(n, lambda *_: open('woken', 'w'))",
    }
    sources = {name: source + STUCK + "fit()" for name, source in before.items()}
    records = run_all(jaxrepro, sources, *HERE, "--timeout", 6, "--jobs", 4)
    places = {name: record["signature"].partition(" | ")[2] for name, record in records.items()}
    assert places == dict.fromkeys(before, IN_FIT)
    assert (kept_files(records["reused"]) / "files/data").read_text() == ""
    assert records["every_handler"]["wrote"] == []


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("timeout 600 python stuck.py", "deadlock"),
        ("bash -c 'trap \"echo bye\" EXIT TERM; python stuck.py; true' | cat", "deadlock"),
        ("timeout --foreground 2 python spinning.py", "busy"),
        ("timeout 2 python graceful.py", "waiting"),
        ("pytest --timeout 4 test_it.py", "waiting"),
        ("pytest --timeout 4 --timeout-method thread test_it.py", "waiting"),
        ("python watchdog.py", "waiting"),
    ],
)
def test_a_hang_under_a_wrapper_or_a_time_limit_of_its_own(jaxrepro, command, kind):
    jaxrepro.script(STUCK + "fit()", "stuck.py")
    jaxrepro.script("def fit():\n    while True: pass\nfit()", "spinning.py")
    graceful = "import signal, sys; signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))"
    jaxrepro.script(graceful + STUCK + "fit()", "graceful.py")
    works = (
        "def test_fine():\n    import time; end = time.time() + 2\n    while time.time() < end: 0"
    )
    jaxrepro.script(STUCK + "def test_stuck(): fit()\n" + works, "test_it.py")
    watchdog = "import faulthandler; faulthandler.dump_traceback_later(2, exit=True)"
    jaxrepro.script(watchdog + STUCK + "fit()", "watchdog.py")
    flags = ("--command", command, *HERE, "--timeout", 60, "--json")
    (record,) = jaxrepro("run", *flags, status=1).lines
    assert (record["outcome"], record["kind"]) == ("hang", kind)
    assert "fit" in functions_in(record)
    if "pytest" in command:
        assert record["tests"] == ["test_it.py::test_stuck"]


def test_an_alarm_that_was_got_over_is_not_blamed_for_a_later_failure(jaxrepro):
    record = jaxrepro.run("""
        import signal, time
        def too_slow(*_): raise TimeoutError("slow")
        signal.signal(signal.SIGALRM, too_slow); signal.setitimer(0, 0.01)
        try: time.sleep(9)
        except TimeoutError: pass
        {}["x"]
    """)
    assert (record["outcome"], record["kind"]) == ("error", "KeyError")


@pytest.mark.usefixtures("watched")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGCONT", "SIGINT"])
def test_waiting_for_a_signal_from_outside_is_no_deadlock(jaxrepro, name):
    source = f"""
        import os, signal, threading
        done = threading.Event(); signal.signal(signal.{name}, lambda *_: done.set())
        print(os.getpid(), file=open("pid", "w"), flush=True); done.wait()
    """
    harness = jaxrepro.start("run", jaxrepro.script(source), *HERE)
    pid = eventually(lambda: jaxrepro.written_by_a_live_run("pid"))
    time.sleep(2.5)  # longer than it takes to call a deadlock
    os.kill(int(pid), getattr(signal, name))
    harness.communicate()
    assert jaxrepro.stored()[0]["outcome"] == "pass"


def test_a_pipe_that_a_stranger_holds_is_no_deadlock(jaxrepro):
    address = f"\0jaxrepro-test-{os.getpid()}"
    script = jaxrepro.script(f"""
        import os, socket
        read, write = os.pipe()
        with socket.socket(socket.AF_UNIX) as link:
            link.connect({address!r}); socket.send_fds(link, [b"x"], [write])
        os.read(read, 1)
    """)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        harness = jaxrepro.start("run", script, *HERE)
        with server.accept()[0] as link:
            (write,) = socket.recv_fds(link, 1, 1)[1]
    time.sleep(2.5)
    os.write(write, b"x")
    os.close(write)
    harness.communicate()
    assert jaxrepro.stored()[0]["outcome"] == "pass"


def test_a_semaphore_that_a_stranger_holds_is_no_deadlock(jaxrepro):
    import _multiprocessing

    name = f"/jaxrepro-test-{os.getpid()}"
    ours = _multiprocessing.SemLock(1, 0, 1, name, False)
    script = jaxrepro.script(f"""
        import _multiprocessing as m
        lock = m.SemLock._rebuild(0, 1, 1, {name!r}); m.sem_unlink({name!r}); lock.acquire()
    """)
    harness = jaxrepro.start("run", script, *HERE)
    eventually(lambda: not os.path.exists(f"/dev/shm/sem.{name[1:]}"))
    time.sleep(2.5)
    ours.release()
    harness.communicate()
    assert jaxrepro.stored()[0]["outcome"] == "pass"


def test_a_killed_run_leaves_no_shared_memory(jaxrepro):
    record = jaxrepro.run("""
        import multiprocessing, threading
        from multiprocessing import shared_memory
        batch = shared_memory.SharedMemory(create=True, size=1000)
        lock = multiprocessing.get_context("spawn").Lock()
        print(batch.name, "sem." + lock._semlock.name[1:])
        threading.Event().wait()
    """)
    names = record["output"].split()
    assert (record["kind"], len(names)) == ("deadlock", 2)
    assert not set(names) & set(os.listdir("/dev/shm"))


def main_stack(source, **more):
    frame = {"file": "train.py", "line": 1, "function": "f", "source": source}
    return {"process": 0, "thread": "main", "frames": [frame], **more}


@pytest.mark.parametrize(
    ("source", "is_wait"),
    [
        ('y = step(params.get("w"))', False),
        ('y = params.get("w")', False),
        ('print(", ".join(map(str, x)))', False),
        ("y = step(batches.get())", False),
        ("with jax.default_device(cpu): y = f(x)", False),
        ("batch = batches.get()", True),
        ("lock.acquire(timeout=-1)", True),
        ("with self.lock:", True),
    ],
)
def test_a_line_is_a_python_wait_only_if_it_can_be_nothing_else(source, is_wait):
    assert waits_in_python(main_stack(source)) == is_wait
    assert waits_in_python(main_stack(source, waits_on="python"))
    assert not waits_in_python(main_stack(source, waits_on="jax"))


def test_one_standstill_is_one_failure_whether_or_not_it_was_proved():
    proved, unproved, elsewhere = (
        failure_of(Verdict("hang", kind), [main_stack(source, waits_on="python")])
        for kind, source in (("deadlock", "a.wait()"), ("waiting", "a.wait()"), ("waiting", "b"))
    )
    assert proved.is_like(unproved)
    assert not proved.is_like(elsewhere)
