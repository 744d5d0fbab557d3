import threading
import time

import jax
import jax.numpy as jnp

augment = jax.jit(lambda batch: jnp.tanh(batch @ batch.T))
batch = jnp.ones((200, 200))
augment(batch).block_until_ready()


def prefetch():
    while True:
        jax.block_until_ready(augment(batch))


for _ in range(3):
    threading.Thread(target=prefetch, daemon=True).start()
time.sleep(0.3)
