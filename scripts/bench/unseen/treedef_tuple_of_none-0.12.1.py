"""Fit a cooling curve, then pack the fit into a flat checkpoint and restore it."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax import tree_util

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("cooling")

SECTIONS = ("fit", "momentum", "progress")


def loss(fit, hours, measured):
    return jnp.mean((fit["room"] + fit["excess"] * jnp.exp(-fit["rate"] * hours) - measured) ** 2)


@jax.jit
def improve(fit, hours, measured):
    return jax.tree.map(lambda p, g: p - 0.2 * g, fit, jax.grad(loss)(fit, hours, measured))


def pack(state):
    values, layouts = [], {}
    for name, section in state.items():
        leaves, layouts[name] = jax.tree.flatten(section)
        values += leaves
    return np.array(values), tree_util.treedef_tuple([layouts.get(name) for name in SECTIONS])


def main():
    hours = jnp.linspace(0, 4, 200)
    measured = 0.2 + 0.7 * jnp.exp(-1.3 * hours)
    fit = {"room": 0.0, "excess": 1.0, "rate": 1.0}
    for step in range(3000):
        fit = improve(fit, hours, measured)
        if step % 1000 == 0:
            log.info("step %d, loss %.6f", step, loss(fit, hours, measured))
    values, layout = pack({"fit": fit, "progress": {"steps": 3000}})
    for name, section in zip(SECTIONS, jax.tree.unflatten(layout, values), strict=True):
        print(name, section)


if __name__ == "__main__":
    main()
