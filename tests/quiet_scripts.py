"""Healthy programs that use no CPU for longer than it takes to call a deadlock."""

import textwrap

_PRELUDE = (
    "import asyncio, concurrent.futures as futures, logging, logging.handlers, multiprocessing\n"
    "import os, queue, select, signal, socket, subprocess, sys, threading, time\n"
    "def later(action, *args): threading.Timer(2, action, args).start()\n"
    "def aside(action): threading.Thread(target=action, daemon=True).start()\n"
)
_WOKEN_BY = """
    done = threading.Event(); signal.signal(signal.{0}, lambda *_: done.set())
    subprocess.Popen(f"sleep 2; kill -s {1} {{os.getpid()}}", shell=True); done.wait()
"""
_BODIES = {
    "sleep": "time.sleep(2)",
    "timed_event": "threading.Event().wait(2)",
    "timed_queue": "try: queue.Queue().get(timeout=2)\nexcept queue.Empty: pass",
    "timer_thread": "e = threading.Event(); later(e.set); e.wait()",
    "child": "subprocess.run(['sleep', '2'])",
    "pipe_from_child": "subprocess.run('sleep 2; echo', shell=True, capture_output=True)",
    "orphan_writes": "r, w = os.pipe(); os.set_inheritable(w, True)\n"
    "os.system(f'(sleep 2; echo > /dev/fd/{w}) &'); os.read(r, 1)",
    "socket": "a, b = socket.socketpair(); later(b.send, b'x'); a.recv(1)",
    "select": "select.select([], [], [], 2)",
    "alarm": "e = threading.Event(); signal.signal(signal.SIGALRM, lambda *_: sys.exit())\n"
    "signal.alarm(2); e.wait()",
    "caught_alarm": """
        def too_slow(*_): raise TimeoutError
        signal.signal(signal.SIGALRM, too_slow); signal.alarm(2)
        assert signal.getsignal(signal.SIGALRM) is too_slow
        try: threading.Event().wait()
        except TimeoutError: pass
    """,
    "stopped": "subprocess.Popen(f'sleep 2; kill -CONT {os.getpid()}', shell=True)\n"
    "os.kill(os.getpid(), signal.SIGSTOP)",
    "pool": "with multiprocessing.get_context('fork').Pool(1) as p: p.apply(time.sleep, [2])",
    "process_pool": "with futures.ProcessPoolExecutor(2) as p: p.submit(time.sleep, 2).result()",
    "thread_pool": "with futures.ThreadPoolExecutor(4) as p: list(p.map(time.sleep, [2, 0]))",
    "polling": "for _ in range(200): threading.Event().wait(0.01)",
    "thread_after_main": "threading.Thread(target=time.sleep, args=[2]).start()",
    "worker_releases_lock": "l = threading.Lock(); l.acquire(); later(l.release); l.acquire()",
    "heartbeat_releases_lock": """
        lock = threading.Lock(); lock.acquire()
        def beat():
            for _ in range(4): time.sleep(0.5)
            lock.release()
        aside(beat); lock.acquire()
    """,
    "event_loop_sets_event": """
        loop, e = asyncio.new_event_loop(), threading.Event()
        loop.call_later(2, e.set); aside(loop.run_forever); e.wait()
    """,
    "asyncio": "asyncio.run(asyncio.sleep(2))",
    "log_listener": """
        q, e = queue.Queue(), threading.Event()
        handler = logging.Handler(); handler.emit = lambda record: e.set()
        listener = logging.handlers.QueueListener(q, handler); listener.start()
        later(q.put, logging.makeLogRecord({})); e.wait(); listener.stop()
    """,
    "server_is_called": """
        server, e = socket.create_server(("127.0.0.1", 0)), threading.Event()
        aside(lambda: (server.accept(), e.set()))
        later(socket.create_connection, server.getsockname()); e.wait()
    """,
    "child_under_timeout": """
        idle = "import threading; threading.Event().wait()"
        assert subprocess.run(["timeout", "2", sys.executable, "-c", idle]).returncode == 124
    """,
    "child_is_given_up_on": """
        child = multiprocessing.get_context("fork").Process(target=threading.Event().wait)
        child.start(); child.join(2); child.terminate()
    """,
    "barrier": "b = threading.Barrier(2); later(b.wait); b.wait()",
    **{
        f"woken_by_{name}": _WOKEN_BY.format(f"SIG{name}", name)
        for name in ("TERM", "HUP", "CONT", "INT", "USR1")
    },
}

_JAX_PRELUDE = """
import jax, jax.numpy as jnp, numpy as np
def tick():
    while True: time.sleep(0.3)
aside(tick)
big = jnp.ones((256, 256))
def calling(callback):
    def step(x): return x @ x + jax.pure_callback(callback, jax.ShapeDtypeStruct((), "float32"), x)
    return jax.jit(step)
def after(wait): return lambda x: (wait(), np.float32(1))[1]
"""
_JAX_BODIES = {
    "slow_callback": "calling(after(lambda: time.sleep(2)))(big).block_until_ready()",
    "fed_callback": "q = queue.Queue(); later(q.put, 1); float(calling(after(q.get))(big)[0, 0])",
    "callback_fed_after_reading": """
        q = queue.SimpleQueue(); later(q.put, 1)
        calling(lambda x: (np.asarray(x).sum(), q.get())[0])(big).block_until_ready()
    """,
    "callback_gets_lock": """
        lock = threading.Lock(); lock.acquire(); later(lock.release)
        calling(after(lock.acquire))(big).block_until_ready()
    """,
    "callback_reads_socket": """
        a, b = socket.socketpair(); later(b.send, b"x")
        calling(after(lambda: a.recv(1)))(big).block_until_ready()
    """,
    "callback_runs_child": "calling(after(lambda: os.system('sleep 2')))(big).block_until_ready()",
    "callback_waits_in_c": """
        import ctypes
        libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
        libc.pthread_mutex_lock(mutex); later(libc.pthread_mutex_unlock, mutex)
        calling(after(lambda: libc.pthread_mutex_lock(mutex)))(big).block_until_ready()
    """,
    "queue_full_behind_callback": """
        x = big + 1
        x = calling(after(lambda: time.sleep(2)))(x)
        for _ in range(100): x = x + 1
        x.block_until_ready()
    """,
    "two_threads_one_trace": """
        slow = jax.jit(lambda x: (time.sleep(2.5), x + 1)[1])
        threading.Thread(target=slow, args=[big]).start(); time.sleep(0.3); slow(big)
    """,
    "worker_trains": """
        with futures.ThreadPoolExecutor() as pool:
            pool.submit(lambda: float(calling(after(lambda: time.sleep(2)))(big)[0, 0])).result()
    """,
    "idle_after_work": "float(big.sum()); e = threading.Event(); later(e.set); e.wait()",
    "infeed": """
        shape, device = jax.core.ShapedArray((2,), np.float32), jax.local_devices()[0]
        fed = jax.jit(lambda x: x @ x + jax.lax.infeed(jax.lax.create_token(), (shape,))[0][0][0])
        later(device.transfer_to_infeed, (np.ones(2, np.float32),)); fed(big).block_until_ready()
    """,
}


def _programs(prelude, bodies):
    return {name: prelude + textwrap.dedent(body) + "\n" for name, body in bodies.items()}


QUIET_SCRIPTS = _programs(_PRELUDE, _BODIES)
QUIET_JAX_SCRIPTS = _programs(_PRELUDE + _JAX_PRELUDE, _JAX_BODIES)
