"""Round a little differently, as another release might, to learn which results that moves.

Before a module compiles, the result of each inexact operation is scaled by a few units in the last
place. JAXREPRO_NUDGE is 1 or -1, and two runs with opposite signs move each value both ways.
"""

from __future__ import annotations

import os
import random
import re
from importlib import import_module

from ..core import after_jax_import
from ..internals import if_it_fits, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_NUDGES = {"f64": 8 * 2.0**-52, "f32": 8 * 2.0**-23, "f16": 2.0**-10, "bf16": 2.0**-7}
_INEXACT = re.compile(
    r"multiply|divide|dot_general|convolution|(all_)?reduce(_window)?|scatter|fft|exp.*|log.*|tanh?"
    r"|(co)?sine|atan2|power|r?sqrt|cbrt|erf.*|(l|di)gamma|cholesky|triangular_solve"
)
# The body of a reduction or a sort must keep its form.
_HOLD_PLAIN_CODE = ("func", "while", "case", "if", "manual_computation")


def _operations(parent: Any) -> Iterator[Any]:
    for child in [op.operation for r in parent.regions for b in r.blocks for op in b.operations]:
        yield child
        if child.name.rpartition(".")[2] in _HOLD_PLAIN_CODE:
            yield from _operations(child)


def _is_inexact(operation: Any) -> bool:
    name = operation.name.rpartition(".")[2]
    if name == "custom_call":  # others only move or mark their operand
        return any(
            part in str(operation.attributes["call_target_name"])
            for part in ("lapack", "blas", "solver")
        )
    return bool(_INEXACT.fullmatch(name))


def _nudge(module: Any) -> None:
    ir, signs = import_module("jaxlib.mlir.ir"), random.Random(0)
    operations = list(_operations(module.operation))
    inexact = {result for each in operations if _is_inexact(each) for result in each.results}
    for operation in operations:
        for index, value in enumerate(operation.operands):
            if value not in inexact or not str(value.type).startswith("tensor<"):
                continue
            tensor = ir.RankedTensorType(value.type)
            if nudge := _NUDGES.get(str(tensor.element_type)):
                factor = 1 + nudge * signs.choice((-1, 1)) * int(os.environ["JAXREPRO_NUDGE"])
                with ir.InsertionPoint(operation), operation.location:
                    number = ir.FloatAttr.get(tensor.element_type, factor)
                    splat = {"value": ir.DenseElementsAttr.get_splat(tensor, number)}
                    constant = ir.Operation.create("stablehlo.constant", [tensor], attributes=splat)
                    operands = [value, constant.result]
                    scaled = ir.Operation.create("stablehlo.multiply", [tensor], operands)
                operation.operands[index] = scaled.result


def _compile(original: Any, backend: Any, module: Any, *args: Any, **keywords: Any) -> Any:
    with if_it_fits("the effect of rounding"), module.context:
        _nudge(module)
    return original(backend, module, *args, **keywords)


def _install(_: object) -> None:
    with if_it_fits("the effect of rounding"):
        wrap("compiler", "compile_or_get_cached", _compile)


def start() -> None:
    after_jax_import.append(_install)
