"""Peel off JAX's transformations and control flow."""

import ast
from collections.abc import Iterator

from jaxrepro.reduce.rewriting.program import Edit, Program
from jaxrepro.reduce.rewriting.trees import expression, last_name

_KEEP_THE_RESULT = ("jit", "pjit", "filter_jit", "checkpoint", "remat", "named_call", "shard_map")
_MAP = ("vmap", "pmap", "filter_vmap")
_DIFFERENTIATE = ("grad", "filter_grad", "jacfwd", "jacrev", "jacobian", "hessian")


def _call(function: ast.expr, *args: ast.expr) -> ast.expr:
    return ast.Call(function, list(args), [])


def _first_row(rows: ast.expr) -> ast.expr:
    return rows if isinstance(rows, ast.Constant) else expression("rows[0]", rows=rows)


def _without_wrapper(call: ast.Call, wrapper: ast.Call) -> Iterator[ast.expr]:
    """Give forms of `wrapper(function)(args)` without the wrapper."""
    name, function = last_name(wrapper), wrapper.args[0]
    if name in _MAP:
        axes = next((k.value for k in wrapper.keywords if k.arg == "in_axes"), None)
        axes = axes or next(iter(wrapper.args[1:]), None)
        whole = {
            i for i, axis in enumerate(getattr(axes, "elts", ())) if ast.unparse(axis) == "None"
        }
        yield _call(
            function, *(a if i in whole else _first_row(a) for i, a in enumerate(call.args))
        )
    elif name.endswith("value_and_grad") and call.args:
        yield ast.Tuple([_call(function, *call.args), call.args[0]], ast.Load())


def _one_step(name: str, args: list[ast.expr]) -> Iterator[ast.expr]:
    match name, args:
        case "scan", [step, carry, *rest]:
            yield _call(step, carry, _first_row(rest[0]) if rest else ast.Constant(None))
        case "fori_loop", [first, _, step, carry]:
            yield _call(step, first, carry)
        case "while_loop", [_, step, carry]:
            yield _call(step, carry)
        case "cond", [_, if_true, if_false, *operands]:
            yield from (_call(branch, *operands) for branch in (if_true, if_false))
        case "switch", [_, ast.List(branches) | ast.Tuple(branches), *operands]:
            yield from (_call(branch, *operands) for branch in branches)
        case "map", [function, rows]:
            yield _call(function, _first_row(rows))


def peelings(program: Program) -> Iterator[Edit]:
    for call in program.nodes:
        if not isinstance(call, ast.Call):
            continue
        if isinstance(call.func, ast.Call):
            if call.func.args:
                yield from (Edit({call: new}) for new in _without_wrapper(call, call.func))
        elif last_name(call) in (*_KEEP_THE_RESULT, *_MAP, *_DIFFERENTIATE) and call.args:
            yield Edit({call: call.args[0]})
        else:
            yield from (Edit({call: new}) for new in _one_step(last_name(call), call.args))
