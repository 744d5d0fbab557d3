# /// script
# dependencies = ["jax"]
#
# [tool.jaxrepro]
# title = "Printing the rebuilt treedef of a registered dataclass segfaults"
# url = "https://github.com/jax-ml/jax/issues/22980"
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.27..0.6.1,0.8.0.."
# otherwise = "it needs register_dataclass, and a way to build a treedef from its parts"
# tags = ["pytree"]
# expect = [{ jax = "0.4.27..0.4.31", outcome = "crash", kind = "SIGSEGV" }]
# ///
"""A model's structure is copied node by node, as a tool that edits treedefs would, and logged.

register_dataclass makes a node of a special, faster kind. Rebuilding does not seem to know that
kind, and leaves a node that cannot be printed. register_pytree_node is not affected.
"""

import sys
from dataclasses import dataclass
from typing import Any

from jax import tree_util

build_node: Any = getattr(tree_util.PyTreeDef, "from_node_data_and_children", None) or getattr(
    tree_util.PyTreeDef, "make_from_node_data_and_children", None
)
if build_node is None or not hasattr(tree_util, "register_dataclass"):
    print("needs register_dataclass, and a way to build a treedef from its parts")
    sys.exit(77)


@dataclass
class Spring:
    stiffness: float
    rest_length: float
    material: str


def copied(structure: Any) -> Any:
    children = [copied(child) for child in structure.children()]
    return build_node(tree_util.default_registry, structure.node_data(), children)


tree_util.register_dataclass(Spring, ["stiffness", "rest_length"], ["material"])
bridge = {"deck": [Spring(9.0, 1.0, "steel"), Spring(4.0, 2.0, "rope")], "load": 70.0}
structure = tree_util.tree_structure(bridge)
assert f"{copied(structure)}" == f"{structure}"
