"""Integrate an ensemble of Lorenz trajectories with RK4 and compare one with odeint."""

import platform
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.ode import odeint

DT, STEPS = 0.01, 3000
print(f"Python {platform.python_version()}, JAX {jax.__version__}, NumPy {np.__version__}")


def lorenz(state, t=0.0):
    x, y, z = state
    return jnp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])


@jax.jit
def integrate(initial):
    def rk4(s, _):
        k1 = lorenz(s)
        k2 = lorenz(s + DT / 2 * k1)
        k3 = lorenz(s + DT / 2 * k2)
        k4 = lorenz(s + DT * k3)
        s = s + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return s, s

    return jax.lax.scan(rk4, initial, None, length=STEPS)[1]


initial = jnp.asarray(1 + 0.1 * np.random.default_rng(6).normal(size=(3, 512)))
start = time.time()
paths = np.asarray(integrate(initial))
print("integration time:", time.time() - start)

for step in (100, 500, 1000, 2000, 3000):
    state = paths[step - 1]
    print(f"t={step * DT:5.1f}  first member {state[:, 0]}  spread {state.std(axis=1).mean():.3f}")
print(f"climatological mean of z: {paths[1000:, 2].mean(dtype=np.float64):.2f}")

reference = odeint(lorenz, initial[:, 0], jnp.array([0.0, 1.0]), rtol=1e-6, atol=1e-6)[-1]
print(f"RK4 against odeint at t=1: {np.abs(paths[99, :, 0] - reference).max():.2e}")
np.savetxt("lorenz.csv", paths[::10, :, 0], fmt="%.6f", delimiter=",", header="x,y,z", comments="")
