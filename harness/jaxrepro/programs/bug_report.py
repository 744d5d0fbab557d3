"""Take the code and the jax release from the Markdown text of a bug report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from jaxrepro.programs.document import Cell, Document, Installs
from jaxrepro.programs.source import MAX_SCRIPT, does_something, parse, read_bytes, saved_text
from jaxrepro.system.errors import UsageError

_PYTHON = ("python", "python3", "py", "pycon", "ipython")
_NO_BREAK = "\N{NO-BREAK SPACE}"
_PROMPT = re.compile(r"(?:>>>|In \[\d+\]:| *\.\.\.:?)(?: |$)(.*)")
_VERSION = r"v?(\d+(?:\.\d+)+[\w.+]*\w|\d+(?:\.\d+)+)"
_SYSTEM_INFO = re.compile(r"^\W*(system|environment) info.*", re.IGNORECASE | re.MULTILINE)


class Block(NamedTuple):
    first_line: int  # from 0
    code: str

    def __str__(self) -> str:
        lines = self.code.strip().split("\n")
        return (
            f"line {self.first_line + 1}, {len(lines)} long: {lines[0][:50]} ... {lines[-1][:50]}"
        )


class UnclearBlocks(UsageError):
    """The report has several blocks of code, and the user must choose."""


def _without_prompts(code: str) -> str:
    """What was typed in a pasted session, with an empty line for each that was printed."""
    if not code.lstrip().startswith((">>>", "In [")):
        return code
    lines = map(_PROMPT.match, code.split("\n"))
    return "\n".join(typed[1] if typed else "" for typed in lines)


def _language_of(info: str) -> str:
    """Find a fence's language, as in `python title="a.py"`, `{.python}` or `train.py`."""
    words = re.findall(r"[\w.+/=-]+", re.sub(r"=([\"']).*?\1", "=", info.lower()))
    first = next((word for word in words if "=" not in word and word != "code-cell"), "")
    return first.rpartition(".")[2]


def _with_plain_spaces(code: str) -> str:
    """Replace the no-break spaces that a web page puts in, unless only strings hold them."""
    return code if parse(code) else code.replace(_NO_BREAK, " ")


def _blocks(text: str) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    text = re.sub(
        rf"(?m)^[ \t{_NO_BREAK}]+", lambda indent: indent[0].replace(_NO_BREAK, " "), text
    )
    # Without HTML, a fence right below <details> is still a fence.
    for token in MarkdownIt("commonmark", {"html": False}).parse(text):
        if token.type in ("fence", "code_block") and token.map:
            language = _language_of(token.info)
            code = _without_prompts(_with_plain_spaces(token.content))
            is_code = language in (*_PYTHON, "") and does_something(Installs().taken_from(code))
            if is_code and (language or "import " in code):
                yield Block(token.map[0] + (token.type == "fence"), code)


def _versions_of(package: str, text: str) -> list[str]:
    """Find a package's versions as `jax.print_environment_info()` or people write them."""
    info = _SYSTEM_INFO.split(text)[-1]
    printed = re.findall(rf"^\W*{package}: +{_VERSION}", info, re.MULTILINE)
    written = rf"(?<![\w-]){package}(?:/jaxlib)?(?: version|\.__version__)?[ :=`*|-]+{_VERSION}"
    return list(dict.fromkeys(printed or re.findall(written, info, re.IGNORECASE)))


def _chosen(path: Path, blocks: list[Block], numbers: Sequence[int]) -> list[Block]:
    if not blocks:
        raise UsageError(
            f"{path} has no block of Python code that can be run.",
            "Put the code between ```python and ```, or save it as a script.",
        )
    if all(1 <= number <= len(blocks) for number in numbers) and (numbers or len(blocks) == 1):
        return [blocks[number - 1] for number in sorted(set(numbers or [1]))]
    listed = "".join(f"\n  {number}: {block}" for number, block in enumerate(blocks, start=1))
    raise UnclearBlocks(
        f"The blocks of code in {path} are:{listed}",
        f"Choose one as {path}#1, or several to run together as {path}#1,2.",
    )


def read_bug_report(path: Path, numbers: Sequence[int] = ()) -> Document:
    """The code keeps its line numbers, so that a stack points into the report."""
    text = saved_text(read_bytes(path, MAX_SCRIPT))
    installs, code = Installs(), ""
    for block in _chosen(path, list(_blocks(text)), numbers):
        code += "\n" * (block.first_line - code.count("\n")) + installs.taken_from(block.code)
    facts = installs.facts()
    release = ",".join(_versions_of("jax", text)) or facts.release
    held = {name: found[0] for name in ("numpy",) if len(found := _versions_of(name, text)) == 1}
    numbered = enumerate(code.split("\n"), start=1)
    shown = "".join(f"\n  {number:>4}  {line}" for number, line in numbered if line.strip())
    said = [f"Taken from it:{shown}", f"It names {f'jax {release}' if release else 'no release'}."]
    said += [f"It names {name} {version}." for name, version in held.items()]
    facts = replace(facts, release=release, held=held, warnings=(*said, *facts.warnings))
    return Document((Cell(None, code),), facts)
