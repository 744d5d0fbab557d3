"""Have a program read its secrets from variables, so that its text can be posted."""

import ast
import functools
import re
from collections.abc import Callable, Iterable

PREFIX = "SECRET_"
Find = Callable[[str], Iterable[tuple[int, int]]]  # the places of the secrets in a string


class _Joiner(ast.NodeTransformer):
    """Makes one string of `"a" + "b"`, since a secret may be split between the two."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        match self.generic_visit(node):
            case ast.BinOp(ast.Constant(str(left)), ast.Add(), ast.Constant(str(right))):
                return ast.Constant(left + right)
            case ast.BinOp(
                ast.BinOp(first, ast.Add(), ast.Constant(str(left))),
                ast.Add(),
                ast.Constant(str(right)),
            ):
                return ast.BinOp(first, ast.Add(), ast.Constant(left + right))
        return node


class _Mover(ast.NodeTransformer):
    def __init__(self, find: Find, stand_in: str) -> None:
        self._find, self._stand_in = find, stand_in
        self.names: dict[str, str] = {}  # by secret

    def _lookup(self, secret: str) -> ast.expr:
        name = self.names.setdefault(secret, f"{PREFIX}{len(self.names) + 1}")
        return ast.parse(f"os.getenv({name!r}, {self._stand_in!r})", mode="eval").body

    def _parts(self, text: str, lookup: Callable[[str], ast.expr]) -> list[ast.expr]:
        parts, done = list[ast.expr](), 0
        for start, end in sorted(self._find(text), key=lambda span: (span[0], -span[1])):
            if end > done:
                parts += [ast.Constant(text[done:start]), lookup(text[max(start, done) : end])]
                done = end
        parts.append(ast.Constant(text[done:]))
        return [part for part in parts if not isinstance(part, ast.Constant) or part.value]

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        text = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if not (isinstance(text, str) and any(self._find(text))):
            return node
        parts = self._parts(text, self._lookup)
        whole = functools.reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), parts)
        if isinstance(node.value, bytes):
            return ast.Call(ast.Attribute(whole, "encode"), [ast.Constant("latin-1")], [])
        return whole

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        values: list[ast.expr] = []
        for part in node.values:
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                values += self._parts(part.value, lambda s: ast.FormattedValue(self._lookup(s), -1))
            else:
                values.append(self.visit(part))
        return ast.JoinedStr(values)

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        """Leave a pattern alone, since it cannot hold a call."""
        match node.value:
            case ast.Constant(str(text)) if any(self._find(text)):
                return ast.MatchValue(ast.Constant(self._stand_in))
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        moved = self.visit(node.value)
        is_a_docstring_with_one = isinstance(node.value, ast.Constant) and moved is not node.value
        return ast.Expr(ast.Constant(self._stand_in) if is_a_docstring_with_one else moved)


def with_secrets_moved(text: str, find: Find, stand_in: str) -> tuple[str, dict[str, str]]:
    """The new text, and the variables that it needs. Without them it uses `stand_in`."""
    tree = _Joiner().visit(ast.parse(text))
    joined, mover = ast.unparse(tree), _Mover(find, stand_in)
    if ast.unparse(tree := mover.visit(tree)) == joined:
        return text, {}
    futures = [at for at, s in enumerate(tree.body) if getattr(s, "module", "") == "__future__"]
    tree.body.insert(max(futures, default=-1) + 1, ast.Import([ast.alias("os")]))
    return ast.unparse(tree), {name: secret for secret, name in mover.names.items()}


def secrets_read_by(text: str) -> list[str]:
    return sorted(set(re.findall(rf"(?<=getenv\([\"']){PREFIX}\d+", text)))
