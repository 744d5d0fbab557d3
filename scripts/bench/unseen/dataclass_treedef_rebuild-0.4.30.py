"""Drop the optimiser slots from a checkpoint's layout and show what will be exported."""

import dataclasses
import functools
import logging

import jax
import jax.numpy as jnp
from jax.tree_util import PyTreeDef, default_registry, register_dataclass

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")


@functools.partial(register_dataclass, data_fields=["kernel", "bias"], meta_fields=["activation"])
@dataclasses.dataclass
class Dense:
    kernel: jax.Array
    bias: jax.Array
    activation: str


def without(layout, unwanted):
    node, children = layout.node_data(), layout.children()
    if node is not None and node[0] is dict:
        kept = [
            (key, child) for key, child in zip(node[1], children, strict=False) if key != unwanted
        ]
        node, children = (dict, [key for key, _ in kept]), [child for _, child in kept]
    children = [without(child, unwanted) for child in children]
    return PyTreeDef.make_from_node_data_and_children(default_registry, node, children)


checkpoint = {
    "encoder": {"layer": Dense(jnp.ones((8, 4)), jnp.zeros(4), "gelu"), "adam": jnp.zeros(36)},
    "head": {"layer": Dense(jnp.ones((4, 2)), jnp.zeros(2), "none"), "adam": jnp.zeros(10)},
}
layout = jax.tree.structure(checkpoint)
logging.info("checkpoint holds %d arrays", layout.num_leaves)
exported = without(layout, "adam")
logging.info("export layout: %s", exported)
print("arrays to export:", exported.num_leaves)
