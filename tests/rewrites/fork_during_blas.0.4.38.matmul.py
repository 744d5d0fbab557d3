import ctypes
import os
import threading

import numpy as np


def multiply():
    vector = np.ones(100_000)
    for _ in range(100_000):
        vector @ vector


threading.Thread(target=multiply).start()
for _ in range(300):
    if (child := ctypes.CDLL(None).fork()) == 0:
        os._exit(0)
    os.kill(child, 9)
    os.waitpid(child, 0)
