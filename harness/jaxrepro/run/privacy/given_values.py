"""Say which expression a piece of Python gives to which name, key, keyword, option or default."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

# The first text that these get is a name, and the next is its value or its default.
_NAME_THEN_VALUE = re.compile(
    r"get|getenv|getattr|pop|set|setattr|setdefault|putenv|setenv|update|add_header|DEFINE_\w+"
)
_LOGS_IN = re.compile(r"login|authenticate|\w*Auth")
_OPTIONS = ("add_argument", "add_option", "option")
_OF_A_STRING = ("encode", "decode", "strip", "rstrip", "format", "replace")
_WRAPPERS = re.compile(
    r"str|bytes|Secret\w*|Option|Argument|[Ff]ield|\w*b64(?:de|en)code|fromhex|format|dedent"
)
# These stand in where the syntax has no name. Any text given to the first is a secret.
SURELY, LIKELY = "password", "token"


def _text_of(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _name_of(node: ast.AST | None) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=key):
            return _text_of(key)
        case ast.Call(function, args) if _NAME_THEN_VALUE.fullmatch(_name_of(function)):
            return _text_of(next(iter(args), None))
    return _text_of(node)


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Tuple | ast.List) and isinstance(value, ast.Tuple | ast.List):
        yield from zip(map(_name_of, target.elts), value.elts, strict=False)
    else:
        yield _name_of(target), value


def _in_a_row(items: Sequence[ast.expr], *, are_pairs: bool) -> Iterator[tuple[str, ast.expr]]:
    """Pair a name with the item after it, as in `["--token", x]` and `print("token:", x)`."""
    for first, second in pairwise(items):
        label, text = _text_of(first).strip(), _text_of(second)
        name = label.rstrip("=: ").rpartition(" ")[2]
        is_a_label = label.startswith("--") or label.endswith(("=", ":"))
        if text.startswith("-"):
            continue
        if are_pairs or is_a_label or (name == label and re.search(r"\d", text)):
            yield name, second


def _in_a_call(call: ast.Call) -> Iterator[tuple[str, ast.expr]]:
    function, keywords = _name_of(call.func), {each.arg: each.value for each in call.keywords}
    if function not in _OPTIONS:
        yield from _in_a_row(call.args, are_pairs=bool(_NAME_THEN_VALUE.fullmatch(function)))
    labels = [*call.args, *map(keywords.get, ("dest", "envvar", "name", "key"))]
    for keyword in keywords.keys() & {"default", "const", "fallback", "value"}:
        yield from ((_text_of(label), keywords[keyword]) for label in labels)
    if call.args and _LOGS_IN.fullmatch(function):
        yield SURELY if call.args[1:] else LIKELY, call.args[:2][-1]


def _given_by(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign(targets, value):
            yield from (pair for target in targets for pair in _assigned(target, value))
        case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
            yield _name_of(node.target), node.value
        case ast.keyword(str(name), value):
            yield name, value
        case ast.Dict(keys, values):
            yield from zip(map(_name_of, keys), values, strict=True)
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
            yield _name_of(left), right
        case ast.arguments():
            last_first = [*node.posonlyargs, *node.args][::-1]
            pairs = (
                *zip(last_first, node.defaults[::-1], strict=False),
                *zip(node.kwonlyargs, node.kw_defaults, strict=True),
            )
            yield from ((each.arg, default) for each, default in pairs if default)
        case ast.List(items) | ast.Tuple(items):
            yield from _in_a_row(items, are_pairs=False)
        case ast.Call():
            yield from _in_a_call(node)


def given_values(tree: ast.AST, function: str) -> Iterator[tuple[str, ast.expr]]:
    """Give each name with its value. What is returned is given to the name of the `function`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Return) and node.value:
            yield function, node.value
        for name, value in _given_by(node):
            match value:
                case ast.Tuple([_, password]) | ast.List([_, password]) if name.lower().endswith(
                    ("auth", "login", "creds", "credentials")
                ):
                    yield SURELY, password
                case _:
                    yield name, value


def parts_of_value(value: ast.expr) -> list[ast.expr]:
    """The expressions that a value may be, hold or be made of. A key that is looked up is none."""
    match value:
        case ast.BoolOp(values=items) | ast.Tuple([_] as items):
            return items
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(values=items):
            # Plain words in a collection are names or choices.
            return [each for each in items if not re.fullmatch(r"[a-z_]+", _text_of(each))]
        case ast.IfExp(_, one, other) | ast.BinOp(one, ast.Mod(), other):
            return [one, other]
        case ast.JoinedStr(items):
            return [each.value for each in items if isinstance(each, ast.FormattedValue)]
        case ast.Call(function, args, keywords):
            name, inner = _name_of(function), [k.value for k in keywords if k.arg == "default"]
            if isinstance(function, ast.Attribute) and name in _OF_A_STRING:
                inner.append(function.value)
            elif name == "join" and isinstance(function, ast.Attribute):
                return args if isinstance(function.value, ast.Constant) else []  # not a path
            if name in ("get", "getenv", "pop", "setdefault"):
                return inner + args[1:]
            return inner + args if _WRAPPERS.fullmatch(name) else inner
    return []
