"""Healthy scripts that use no CPU for longer than it takes to call a deadlock."""

_PRELUDE = (
    "import multiprocessing, os, queue, select, signal, socket, subprocess, sys, threading, time\n"
)
_BODIES = {
    "sleep": "time.sleep(2)",
    "timed_event": "threading.Event().wait(2)",
    "timed_queue": "try: queue.Queue().get(timeout=2)\nexcept queue.Empty: pass",
    "timer_thread": "e = threading.Event(); threading.Timer(2, e.set).start(); e.wait()",
    "child": "subprocess.run(['sleep', '2'])",
    "pipe_from_child": "subprocess.run('sleep 2; echo', shell=True, capture_output=True)",
    "orphan_writes": "r, w = os.pipe(); os.set_inheritable(w, True)\n"
    "os.system(f'(sleep 2; echo > /dev/fd/{w}) &'); os.read(r, 1)",
    "socket": "a, b = socket.socketpair(); threading.Timer(2, b.send, [b'x']).start(); a.recv(1)",
    "select": "select.select([], [], [], 2)",
    "alarm": "e = threading.Event(); signal.signal(signal.SIGALRM, lambda *_: sys.exit())\n"
    "signal.alarm(2); e.wait()",
    "stopped": "subprocess.Popen(f'sleep 2; kill -CONT {os.getpid()}', shell=True)\n"
    "os.kill(os.getpid(), signal.SIGSTOP)",
    "pool": "with multiprocessing.get_context('fork').Pool(1) as p: p.apply(time.sleep, [2])",
    "polling": "for _ in range(200): threading.Event().wait(0.01)",
    "thread_after_main": "threading.Thread(target=time.sleep, args=[2]).start()",
}
QUIET_SCRIPTS = {name: _PRELUDE + body + "\n" for name, body in _BODIES.items()}
