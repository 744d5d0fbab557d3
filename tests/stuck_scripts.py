"""Scripts that deadlock without jax."""

DEADLOCKS = {
    "two_locks": """
        import threading
        a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
        def stuck(first, second):
            with first:
                both.wait()
                second.acquire()
        threading.Thread(target=stuck, args=(a, b)).start()
        stuck(b, a)
    """,
    "in_a_pool_worker": """
        import multiprocessing, threading
        def stuck():
            threading.Event().wait()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(stuck)
    """,
    "full_pipe": """
        import subprocess, sys
        def stuck():
            subprocess.Popen([sys.executable, "-c", "print('x' * 10**6)"], stdout=-1).wait()
        stuck()
    """,
    "holding_the_gil": """
        import ctypes, threading
        def spin():
            while True: pass
        def stuck():
            libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
            libc.pthread_mutex_lock(mutex)
            libc.pthread_mutex_lock(mutex)
        threading.Thread(target=spin).start()
        stuck()
    """,
}
