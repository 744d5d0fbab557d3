"""Follow the lower branch of the Bratu problem with Newton's method in float64."""

import logging
import pickle
import sys
import time
from dataclasses import asdict, dataclass

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
logging.basicConfig(
    stream=sys.stdout, level=logging.INFO, format="%(relativeCreated)6d ms %(name)s %(message)s"
)
log = logging.getLogger("newton")
N = 400


@dataclass
class Solution:
    lam: float
    iterations: int
    peak: float
    seconds: float


def residual(u, lam):
    p = jnp.pad(u, 1)
    return (p[2:] - 2 * u + p[:-2]) * (N + 1) ** 2 + lam * jnp.exp(u)


@jax.jit
def newton_step(u, lam):
    u = u - jnp.linalg.solve(jax.jacfwd(residual)(u, lam), residual(u, lam))
    return u, jnp.abs(residual(u, lam)).max()


u = jnp.zeros(N)
branch = []
for lam in (0.5, 1.0, 2.0, 3.0, 3.4, 3.5):
    start = time.perf_counter()
    for iteration in range(1, 21):
        u, error = newton_step(u, lam)
        log.info("lambda=%g it=%d |F|=%.2e", lam, iteration, error)
        if error < 1e-8:
            break
    branch.append(Solution(lam, iteration, float(u.max()), time.perf_counter() - start))
    print(branch[-1])

print(repr(u[::50]))
with open("bratu_branch.pkl", "wb") as f:
    pickle.dump({"branch": [asdict(s) for s in branch], "u": u}, f)
