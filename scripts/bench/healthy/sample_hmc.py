"""Sample a banana-shaped density with Hamiltonian Monte Carlo."""

import logging
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_threefry_partitionable", True)
log = logging.getLogger("hmc")
handler = logging.StreamHandler(sys.stdout)
handler.setFormatter(logging.Formatter("[%(asctime)s] %(message)s", datefmt="%H:%M:%S"))
log.addHandler(handler)
log.setLevel(logging.INFO)
CHAINS, DRAWS, WARMUP, STEP_SIZE = 8, 1000, 200, 0.25


def potential(q):
    return q[0] ** 2 / 4 + 2 * (q[1] - 0.5 * q[0] ** 2) ** 2


def leapfrog(_, state):
    q, p = state
    p = p - 0.5 * STEP_SIZE * jax.grad(potential)(q)
    q = q + STEP_SIZE * p
    return q, p - 0.5 * STEP_SIZE * jax.grad(potential)(q)


@jax.jit
@jax.vmap
def transition(key, q):
    key, k1, k2 = jax.random.split(key, 3)
    p = jax.random.normal(k1, q.shape)
    q_new, p_new = jax.lax.fori_loop(0, 12, leapfrog, (q, p))
    gain = potential(q) + p @ p / 2 - potential(q_new) - p_new @ p_new / 2
    accept = jnp.log(jax.random.uniform(k2)) < gain
    return key, jnp.where(accept, q_new, q), accept


keys = jax.random.split(jax.random.PRNGKey(11), CHAINS)
q = jnp.zeros((CHAINS, 2))
draws, accepted = [], []
start = time.time()
for i in range(1, DRAWS + 1):
    keys, q, accept = transition(keys, q)
    draws.append(np.asarray(q))
    accepted.append(np.asarray(accept))
    if i % 250 == 0:
        log.info("draw %d/%d, acceptance %.3f", i, DRAWS, np.mean(accepted))

samples = np.stack(draws[WARMUP:])
r_hat = np.sqrt(1 + samples.mean(0).var(0, ddof=1) / samples.var(0, ddof=1).mean(0))
log.info("sampling finished in %.2f seconds", time.time() - start)
print("      mean     sd  r_hat")
for j, name in enumerate("xy"):
    print(f"{name}  {samples[..., j].mean():7.3f} {samples[..., j].std():6.3f} {r_hat[j]:6.2f}")
np.save("hmc_samples.npy", samples)
