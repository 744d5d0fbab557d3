"""Solve a variable-coefficient Poisson problem by conjugate gradients on three grids."""

import time

import jax
import jax.numpy as jnp
import numpy as np


def operator(u, absorption):
    p = jnp.pad(u, 1)
    return (4 + absorption) * u - p[:-2, 1:-1] - p[2:, 1:-1] - p[1:-1, :-2] - p[1:-1, 2:]


@jax.jit
def cg_step(x, r, p, absorption):
    ap = operator(p, absorption)
    rr = jnp.vdot(r, r)
    alpha = rr / jnp.vdot(p, ap)
    r = r - alpha * ap
    rr_new = jnp.vdot(r, r)
    return x + alpha * p, r, r + rr_new / rr * p, jnp.sqrt(rr_new)


rng = np.random.default_rng(4)
for n in (32, 96, 192):
    b = jnp.asarray(rng.normal(size=(n, n)))
    absorption = jnp.asarray(rng.uniform(0, 0.004, (n, n)))
    b_norm = float(jnp.linalg.norm(b))
    x, r, p = jnp.zeros_like(b), b, b
    print(f"--- grid {n}x{n} ---")
    start = time.time()
    for iteration in range(1, 2001):
        x, r, p, residual = cg_step(x, r, p, absorption)
        relative = float(residual) / b_norm
        if iteration % 50 == 0:
            print(f"  iter {iteration:4d}  residual {relative:.3e}")
        if relative < 1e-6:
            break
    print(f"converged in {iteration} iterations, took {time.time() - start:.1f}s")
    print("true residual:", float(jnp.linalg.norm(b - operator(x, absorption))) / b_norm)
    print(f"max |u| = {jnp.abs(x).max():.4f}")
np.save("poisson_solution.npy", x)
