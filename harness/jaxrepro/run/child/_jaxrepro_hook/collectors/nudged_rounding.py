"""Round a little differently, as another release might, to learn which results that moves.

Before a module compiles, each entry that an inexact operation gives is moved by a few units in
the last place. One of its own bits says which way, so the moves add up as rounding errors do.
JAXREPRO_NUDGE is the number of that bit. An entry such as 0, 1 or 2.5 was not rounded, and stays.
Where a device multiplies float32 in fewer digits, as with TF32, the factors move by that much.
"""

from __future__ import annotations

import os
import re
from importlib import import_module

from ..core import after_jax_import
from ..internals import if_it_fits, wrap
from .backend import name_of_backend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# The bits in all, those of the fraction, and the units in the last place to move by.
_FORMS = {"f64": (64, 52, 8), "f32": (32, 23, 8), "f16": (16, 10, 1), "bf16": (16, 7, 1)}
# The units in float32's last place that are lost in a product: TF32 on a GPU, bfloat16 on a TPU.
_LOST_IN_A_PRODUCT = {"cuda": 2**12, "rocm": 2**12, "tpu": 2**15}
_FIRST_CARD_WITH_TF32 = 8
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


def _nudged(ir: Any, value: Any, width: int, fraction: int, step: int) -> Any:
    shape = ir.RankedTensorType(value.type).shape
    integer = ir.IntegerType.get_signless(width)
    integers = ir.RankedTensorType.get(shape, integer)

    def apply(name: str, *operands: Any, gives: Any = integers) -> Any:
        return ir.Operation.create(f"stablehlo.{name}", [gives], list(operands)).result

    def all_of(number: int) -> Any:
        splat = ir.DenseElementsAttr.get_splat(integers, ir.IntegerAttr.get(integer, number))
        return ir.Operation.create(
            "stablehlo.constant", [integers], attributes={"value": splat}
        ).result

    bits = apply("bitcast_convert", value)
    low_half = apply("and", bits, all_of(2 ** (fraction // 2) - 1))
    was_rounded = apply("minimum", low_half, all_of(1))
    shifted = apply("shift_right_logical", bits, all_of(int(os.environ["JAXREPRO_NUDGE"])))
    goes_down = apply("and", shifted, all_of(1))
    move = apply("subtract", all_of(step), apply("multiply", goes_down, all_of(2 * step)))
    moved = apply("add", bits, apply("multiply", move, was_rounded))
    return apply("bitcast_convert", moved, gives=value.type)


def _lost_on(backend: Any) -> int:
    if (name := name_of_backend(backend)) == "cuda":
        capability = getattr(backend.local_devices()[0], "compute_capability", None)
        if capability and float(capability) < _FIRST_CARD_WITH_TF32:
            return 0
    return _LOST_IN_A_PRODUCT.get(name, 0)


def _is_a_quick_product(operation: Any) -> bool:
    """Whether it is a product that leaves its precision to the device."""
    if operation.name.rpartition(".")[2] not in ("dot_general", "convolution"):
        return False
    stated = (name for name in ("precision_config", "algorithm") if name in operation.attributes)
    exact = r"HIGHEST|lhs_precision_type = f32|num_primitive_operations = [3-9]"
    return not any(re.search(exact, str(operation.attributes[name])) for name in stated)


def _nudge(module: Any, lost: int) -> None:
    ir = import_module("jaxlib.mlir.ir")
    operations = list(_operations(module.operation))
    inexact = {result for each in operations if _is_inexact(each) for result in each.results}
    for operation in operations:
        is_quick = lost and _is_a_quick_product(operation)
        for index, value in enumerate(operation.operands):
            if not (is_quick or value in inexact) or not str(value.type).startswith("tensor<"):
                continue
            dtype = str(ir.RankedTensorType(value.type).element_type)
            form = _FORMS.get(dtype) if value in inexact else None
            if form := (32, 23, lost) if is_quick and dtype == "f32" else form:
                with ir.InsertionPoint(operation), operation.location:
                    operation.operands[index] = _nudged(ir, value, *form)


def _compile(original: Any, backend: Any, module: Any, *args: Any, **keywords: Any) -> Any:
    with if_it_fits("the effect of rounding"), module.context:
        _nudge(module, _lost_on(backend))
    return original(backend, module, *args, **keywords)


def _install(_: object) -> None:
    with if_it_fits("the effect of rounding"):
        wrap("compiler", "compile_or_get_cached", _compile)


def start() -> None:
    after_jax_import.append(_install)
