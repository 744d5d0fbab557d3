"""Mark a program's statements and expressions for the `noted_values` collector."""

import ast
from itertools import pairwise

from jaxrepro.reduce.rewriting.one_file import is_future_import
from jaxrepro.reduce.rewriting.program import Program, number_of
from jaxrepro.reduce.rewriting.trees import expression, rewritten

_MAY_BE_REPLACED = (
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare),
    *(ast.IfExp, ast.BoolOp, ast.ListComp, ast.DictComp),
)


def _is_plain_value(program: Program, node: ast.AST) -> bool:
    """Whether a call may wrap it. A target, a callee, an annotation or a pattern cannot be."""
    if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return False
    chain = [node, *program.around(node)]
    is_called = getattr(chain[1], "func", None) is node
    return not is_called and not any(
        isinstance(outer, ast.pattern)
        or inner in (getattr(outer, "annotation", None), getattr(outer, "returns", None))
        for inner, outer in pairwise(chain)
    )


def marked(program: Program) -> str:
    changes: dict[ast.AST, ast.AST | list[ast.AST]] = {}
    for node in program.nodes:
        begin = f"_noted_begin({number_of(node)})"
        if isinstance(node, ast.stmt):
            mark = ast.Expr(expression(begin))
            changes[node] = [node] if is_future_import(node) else [mark, node]
        elif isinstance(node, _MAY_BE_REPLACED) and _is_plain_value(program, node):
            changes[node] = expression(f"_noted_value({begin}, value)", value=node)
    return ast.unparse(rewritten(program.tree, changes))
