# /// script
# dependencies = ["jax"]
#
# [tool.jaxrepro]
# title = "Printing the rebuilt treedef of a registered dataclass segfaults"
# url = "https://github.com/jax-ml/jax/issues/22980"
# standing = "reproduced"
# cause = "jax"
# tags = ["pytree"]
# expect = [{ jax = "0.4.27..0.4.31", outcome = "crash", kind = "SIGSEGV" }]
# ///
"""A treedef is taken apart, put together again, and printed.

register_dataclass makes a node of a special, faster kind. Rebuilding does not seem to know that
kind, and leaves a node that cannot be printed. register_pytree_node is not affected.
"""

import dataclasses
import sys

from jax import tree_util

if not hasattr(tree_util, "register_dataclass"):
    print("needs jax.tree_util.register_dataclass")
    sys.exit(77)


@dataclasses.dataclass
class Layer:
    weight: float
    name: str


tree_util.register_dataclass(Layer, data_fields=["weight"], meta_fields=["name"])
tree = tree_util.tree_structure(Layer(0.5, "dense"))
methods = [name for name in dir(tree) if name.endswith("from_node_data_and_children")]
if not methods:
    print("this release cannot rebuild a treedef from its parts")
    sys.exit(77)
rebuilt = getattr(tree, methods[0])(tree_util.default_registry, tree.node_data(), tree.children())
assert repr(rebuilt) == repr(tree)
