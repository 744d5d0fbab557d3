# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Iterating over a view of a Ref traces for ever"
# standing = "reproduced"
# cause = "jax"
# releases = "0.7.2.."
# otherwise = "this release has no jax.new_ref"
# operations = ["new_ref", "at"]
# tags = ["refs", "tracing"]
# timeout = 6
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.7.2..", outcome = "hang", kind = "busy" }]
#
# [tool.jaxrepro.configs.read_first]
# role = "workaround"
# about = "iterate over ref[0], an array, in place of ref.at[0]"
# paste = "sum(ref[0])  # not ref.at[0]"
# args = ["--read-first"]
# releases = "0.7.2.."
# otherwise = "nothing to work around here"
# ///
"""Under jit, a Python loop over ref.at[0], a row of three numbers, never ends.

The view has __getitem__ but no __iter__, so Python indexes it with 0, 1, 2, ... until that raises.
Under a trace, an index past the end does not raise, and the jaxpr grows without limit. Iterating
over the Ref itself is refused with a TypeError, which would be healthy here too.

Reading the row into an array first cures it. We know of no report.
"""

import sys
from typing import Any

import jax
import numpy as np

if not hasattr(jax, "new_ref"):
    print("this release has no jax.new_ref")
    sys.exit(77)


def first_row_total(table: Any) -> Any:
    ref = jax.new_ref(table)
    return sum(ref[0] if "--read-first" in sys.argv else ref.at[0])


try:
    assert jax.jit(first_row_total)(np.ones((2, 3), np.float32)) == 3
except TypeError as error:
    if "not iterable" not in str(error):
        raise
    print("refused: a view is not iterable")
