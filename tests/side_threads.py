"""A training script with the founding callback deadlock, and what real programs have beside it."""

COMPANIONS = {
    "progress_bar": "import tqdm\nfor _ in tqdm.trange(3): pass",
    "logging_thread": """
import logging.handlers, queue
logging.handlers.QueueListener(queue.Queue(), logging.StreamHandler()).start()
def flush():
    while True:
        time.sleep(0.05); logging.warning("loss %s", np.asarray(warm)[0, 0])
threading.Thread(target=flush, daemon=True).start()
""",
    "idle_pool": """
import concurrent.futures as futures, multiprocessing
threads = futures.ThreadPoolExecutor(2); threads.submit(int).result()
processes = multiprocessing.get_context("spawn").Pool(2); processes.map(int, [1, 2])
""",
    "listening_server": """
import http.server
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
""",
    "signal_handlers": """
import signal
for number in (signal.SIGTERM, signal.SIGALRM): signal.signal(number, lambda *_: None)
""",
}
STUCK_LINE = "if epoch == EPOCHS:"
_PROGRAM = """
# /// script
# dependencies = ["jax", "tqdm"]
# ///
import threading, time
import numpy as np
MEMBERS, EPOCHS = 40, 25

def log_epoch(epoch):
    print(f"METRIC progress={{time.time()}}")
    if epoch == EPOCHS:
        print("done")

def train(weights):
    def one_epoch(state):
        jax.debug.callback(log_epoch, state[0] + 1)
        return state[0] + 1, state[1] + 1
    return jax.lax.while_loop(lambda state: state[1].max() < EPOCHS, one_epoch, (0, weights))[1]

if __name__ == "__main__":
    import jax
    ensemble = jax.numpy.zeros((MEMBERS, 64, 64))
    warm = jax.block_until_ready(sum(list(ensemble)))
{companion}
    print(sum(list(jax.vmap(train)(ensemble))).mean())
"""


def deadlock_beside(companion):
    indented = "\n".join(f"    {line}" for line in COMPANIONS[companion].strip().split("\n"))
    return _PROGRAM.format(companion=indented).lstrip()
