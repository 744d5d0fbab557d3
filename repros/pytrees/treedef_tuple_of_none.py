# /// script
# dependencies = ["jax"]
#
# [tool.jaxrepro]
# title = "treedef_tuple segfaults when one of its treedefs is None"
# standing = "reproduced"
# cause = "jax"
# tags = ["pytree"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.18..", outcome = "crash", kind = "SIGSEGV" }]
#
# [tool.jaxrepro.configs.structure_of_none]
# role = "workaround"
# about = "tree_structure(None) in place of None"
# paste = "treedef_tuple([parameters, tree_structure(None)])"
# args = ["structure"]
# ///
"""None stands for an absent part in a list of treedefs, where tree_structure(None) belongs.

It is an easy slip, as None is a pytree, and should raise TypeError. jaxlib casts each item to a
PyTreeDef pointer, which turns None into null, and reads it unchecked. We know of no report.
"""

import sys

from jax.tree_util import tree_structure, treedef_tuple

parameters = tree_structure({"weight": 1.0})
no_state = tree_structure(None) if "structure" in sys.argv else None
try:
    both = treedef_tuple([parameters, no_state])
except (TypeError, ValueError) as refusal:
    assert no_state is None, refusal
else:
    assert both == tree_structure(({"weight": 1.0}, None)), both
