"""Format a program, and count its lines."""

import ast
import subprocess

from ruff.__main__ import find_ruff_bin

from jaxrepro.programs.source import parse
from jaxrepro.reduce.rewriting.trees import all_statements

_OPTIONS = ("--isolated", "--no-cache", "--line-length=100", "--target-version=py39")


def _ruff(text: str, *words: str) -> str:
    done = subprocess.run(
        [find_ruff_bin(), *words, *_OPTIONS, "-"], input=text, capture_output=True, encoding="utf-8"
    )
    return text if done.returncode else done.stdout  # it is still a program, only less tidy


def formatted(text: str) -> str:
    return _ruff(text + "\n", "format")


def with_sorted_imports(text: str) -> str:
    return _ruff(text, "check", "--select=I001", "--fix-only", "--quiet")


def lines_of_code(text: str) -> int:
    """Count the lines, without empty ones, comments and docstrings."""
    lines = dict(enumerate(text.split("\n"), start=1))
    for node in all_statements(parse(text) or ast.Pass()):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            lines |= dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), "")
    return sum(not line.lstrip().startswith("#") for line in lines.values() if line.strip())
