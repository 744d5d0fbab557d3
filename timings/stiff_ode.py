# /// script
# dependencies = ["jax", "numpy", "scipy", "diffrax", "equinox", "optimistix"]
#
# [tool.jaxrepro]
# title = "Stiff chemical kinetics with an implicit solver, in diffrax and equinox"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default.expect = [  # these releases broke the diffrax or equinox of their day
#   { jax = "0.4.27", outcome = "error", kind = "ValueError" },
#   { jax = "0.4.36", outcome = "error", kind = "AttributeError" },
#   { jax = "0.7.1..0.7.2", outcome = "error", kind = "TypeError" },
# ]
# configs.default.env = { JAX_PLATFORMS = "cpu" }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""An implicit solver runs Newton's method and an LU solve inside an adaptive loop, in float64:
thousands of tiny operations, and a long compile. scipy's own solver checks the end state.
"""

from typing import Any

import diffrax
import equinox
import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload
from scipy.integrate import odeint

jax.config.update("jax_enable_x64", True)
workload = Workload()
REACTORS, END = workload.size(4, 4096), 100.0


class Robertson(equinox.Module):
    rates: Any

    def flows(self, amounts: Any) -> list[Any]:
        (a, b, c), (slow, fast, medium) = amounts, self.rates
        return [medium * b * c - slow * a, slow * a - medium * b * c - fast * b * b, fast * b * b]

    def __call__(self, time: Any, amounts: jax.Array, _: None) -> jax.Array:
        return jnp.stack(self.flows(amounts))


def implicit_solver() -> Any:
    if not hasattr(diffrax, "with_stepsize_controller_tols"):  # before diffrax 0.5
        return diffrax.Kvaerno3()
    import optimistix

    # diffrax's default, a chord method, does not trace on jax 0.8.2.
    return diffrax.Kvaerno3(root_finder=diffrax.with_stepsize_controller_tols(optimistix.Newton)())


def react(rates: jax.Array) -> jax.Array:
    term, control = diffrax.ODETerm(Robertson(rates)), diffrax.PIDController(rtol=1e-6, atol=1e-9)
    start, solver = jnp.array([1.0, 0.0, 0.0]), implicit_solver()
    return diffrax.diffeqsolve(term, solver, 0, END, 1e-4, start, stepsize_controller=control).ys[0]


rates = np.linspace(1, 2, REACTORS)[:, None] * [0.04, 3e7, 1e4]
ends = np.asarray(workload.measure(jax.vmap(react), rates))
for index in (0, -1):
    reference = Robertson(rates[index])
    expected = odeint(lambda y, _, ode: ode.flows(y), [1, 0, 0], [0, END], (reference,), atol=1e-12)
    np.testing.assert_allclose(ends[index], expected[-1], rtol=1e-3)
