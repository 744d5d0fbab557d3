"""Take the commands that install or remove packages out of a cell, and leave all else as it is."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from jaxrepro.programs.logical_lines import parts_of

_QUOTED = r"""'[^'\n]*+'|"(?:[^"\\\n]|\\.)*+"|\\."""
# One command, or several joined by pipes. It ends at `;`, `&`, `||`, `)` or a comment.
_PIPELINE = re.compile(
    rf"(?<!\S)#[^\n]*+|(?P<commands>(?:{_QUOTED}|\$\([^()\n]*+\)|[<>]&|&>|(?<!\|)\|(?!\|)"
    r"|(?<=\S)#|[^;&|()#\n])++)",
    re.DOTALL,
)
_KEYWORDS = re.compile(r"(?:\s|(?:if|then|elif|else|do|while|until|!|\{)(?=\s))*+")
_BEFORE_THE_TOOL = re.compile(
    r"sudo|env|time|timeout|nohup|xargs|exec|command|\d+|-.*|\w+=.*|\$\{?\w+\}?|\{.*\}"
    r"|(?:.*/)?python[\d.]*"
)
_TOOL = re.compile(r"(?:.*/)?(pip|uv|conda|mamba|micromamba|poetry|pipenv|pdm|pixi)[\d.]*")
_ADDING, _CHANGING = ("install", "add"), ("uninstall", "remove", "sync", "update", "upgrade")
_OTHER_VERBS = ("run", "list", "show", "freeze", "download", "search", "tool", "config", "cache")
_SHELL_CELL = re.compile(
    r"%%(?:(?:script +)?(?:ba|z)?sh|shell|system|sx|!|(?:write)?file .{0,200}\.sh)(?!\S).*"
)
_SHELL_LINE = re.compile(r"(?P<start>(?:\w+ *= *)?(?:!!?|%(?:system|sx) )|%)?(?P<rest>.*)", re.S)
_REDIRECTION = re.compile(r"[\d&]?[<>]++(&?)(.*)", re.DOTALL)


class Install(NamedTuple):
    tool: str
    adds: bool  # else it removes packages, or takes them from a file
    arguments: list[str]


def _words_of(commands: str) -> list[str]:
    """Split shell commands into words, without redirections. `flax>=0.8` is one word."""
    text = re.sub(rf"{_QUOTED}|\|", lambda m: " | " if m[0] == "|" else m[0], commands)
    text = text.replace("\\\n", " ")
    try:
        words = iter(shlex.split(text))
    except ValueError:
        words = iter(text.split())
    kept = []
    for word in words:
        if not (redirection := _REDIRECTION.fullmatch(word)):
            kept.append(word)
        elif not redirection[2]:
            next(words, None)
    return kept


def _install_in(commands: str) -> Install | None:
    words = _words_of(commands)
    bars = [at for at, word in enumerate(words) if word == "|"]
    for start, end in zip([-1, *bars], [*bars, len(words)], strict=True):
        stage = words[start + 1 : end]
        at = next((i for i, w in enumerate(stage) if not _BEFORE_THE_TOOL.fullmatch(w)), None)
        if at is None or not (tool := _TOOL.fullmatch(stage[at])):
            continue
        rest = stage[at + 1 :]
        if rest[:2] == ["run", "pip"]:
            rest = rest[1:]
        verbs = (i for i, word in enumerate(rest) if word in (*_ADDING, *_CHANGING, *_OTHER_VERBS))
        if (verb := next(verbs, None)) is not None and rest[verb] not in _OTHER_VERBS:
            return Install(tool[1], rest[verb] in _ADDING, rest[verb + 1 :])
    return None


def _without_installs(script: str, take: Callable[[Install], None]) -> str:
    """Replace each install by `true`, so that what is chained to it still runs."""

    def replaced(pipeline: re.Match[str]) -> str:
        text = pipeline["commands"] or ""
        start = keywords.end() if (keywords := _KEYWORDS.match(text)) else 0
        if not (install := _install_in(text[start:])):
            return pipeline[0]
        take(install)
        return (
            f"{text[:start]}true" + " \\\n" * text[start:].count("\n") + text[len(text.rstrip()) :]
        )

    return _PIPELINE.sub(replaced, script)


def _line_without_installs(line: str, take: Callable[[Install], None]) -> str:
    parts = _SHELL_LINE.fullmatch(line)
    assert parts
    start, commands = parts["start"] or "%", parts["rest"]
    if start == "%" and not re.match(
        r"(?:pip|uv|conda|mamba|micromamba|python)\S* +[-a-z]", commands
    ):
        return line
    if (left := _without_installs(commands, take)) == commands:
        return line
    if "=" not in start and re.fullmatch(r"(?:true|[\s;&|\\])*+(?:#.*)?", left):
        return "pass" + "\n" * line.count("\n")
    return ("!" if start == "%" else start) + left


def without_installs(source: str, take: Callable[[Install], None]) -> str:
    """Take out the installs, and give each to `take`. Every other line keeps its number."""
    kept, done = [], 0
    for kind, start, end in parts_of(source):
        text = source[start:end]
        if header := _SHELL_CELL.match(text):
            text = header[0] + _without_installs(text[header.end() :], take)
        elif kind == "comment" or text.startswith("%%"):
            continue
        else:
            text = _line_without_installs(text, take)
        kept += [source[done:start], text]
        done = end
    return "".join([*kept, source[done:]])
