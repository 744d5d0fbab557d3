"""A target is the thing that runs: a reproducer, or a user's program in one of its forms."""

import difflib
import functools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jaxrepro.programs.bug_report import read_bug_report
from jaxrepro.programs.document import Document
from jaxrepro.programs.facts import FOUNDING, Facts
from jaxrepro.programs.imports import fingerprint
from jaxrepro.programs.metadata import read_facts
from jaxrepro.programs.notebook import read_notebook
from jaxrepro.programs.source import (
    MAX_SCRIPT,
    does_something,
    is_mere_data,
    read_bytes,
    read_source,
)
from jaxrepro.system import paths
from jaxrepro.system.errors import UsageError
from jaxrepro.system.hashing import digest

Origin = Literal["corpus", "timing", "script", "command", "library"]
MODULE_PREFIX = "-m "
_WITH_BLOCKS = re.compile(r"(.+\.(?:md|markdown))#(\d{1,4}(?:,\d{1,4})*)", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    name: str
    origin: Origin
    fingerprint: str
    facts: Facts = field(default_factory=Facts)
    path: Path | None = None
    command: str | None = None
    typed: str | None = None  # the path as the user gave it, which the script sees in sys.argv
    module: str | None = None  # to run with -m
    document: Document | None = None  # what was taken from `path`, if that is no script
    library: str | None = None  # the value of --library that gives it
    folder: Path | None = None  # in which a library's tests run

    @property
    def is_notebook(self) -> bool:
        return bool(self.document and self.document.is_notebook)

    @property
    def source(self) -> str | None:
        """The code to show, where it starts in one file of the user's."""
        if self.document:
            return self.document.text
        stem = (self.module or "").replace(".", "/")
        endings = (".py", "/__main__.py") if stem else ()
        places = (Path(top, stem + ending) for top in (".", "src") for ending in endings)
        file = self.path or next(filter(os.path.isfile, places), None)
        return read_source(file) if file else None

    @property
    def is_ours(self) -> bool:
        """Ours run in a clean setting; the user's run in the user's."""
        return self.origin in ("corpus", "timing")


def load_script(path: Path, origin: Origin) -> Target:
    source = read_source(path)
    facts = read_facts(path, source)
    # With its suffix, a user's script can never share a name with a reproducer.
    name = path.name if origin == "script" else path.stem
    return Target(name, origin, fingerprint(path, source), facts, path.absolute(), typed=str(path))


def _scripts_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.rglob("[!._]*.py"))}


def corpus_files() -> dict[str, Path]:
    return _scripts_in(paths.corpus_dir())


@functools.cache
def _reproducer(path: Path, content: bytes) -> Target:
    """A reproducer stands alone, so only its content can change what it is."""
    return load_script(path, "corpus")


def load_corpus() -> list[Target]:
    """The founding scenarios, then the rest by area."""
    corpus = [_reproducer(path, read_bytes(path, MAX_SCRIPT)) for path in corpus_files().values()]
    return sorted(corpus, key=lambda target: FOUNDING not in target.facts.tags)


def load_timings() -> list[Target]:
    return [load_script(path, "timing") for path in _scripts_in(paths.timings_dir()).values()]


def command_target(command: str) -> Target:
    if not command.strip():
        raise UsageError("--command is empty.", 'Give a shell command, like "pytest -x tests".')
    return Target("command", "command", digest(command, str(Path.cwd())), command=command)


def _module_target(module: str) -> Target:
    if module.endswith(".py") or not re.fullmatch(r"[\w-]+(\.[\w-]+)*", module):
        raise UsageError(
            f"-m {module} is not the name of a module.",
            "Write it with dots, like -m pkg.train, or name a script without -m.",
        )
    return Target(f"python -m {module}", "script", digest(module, str(Path.cwd())), module=module)


def _document_target(path: Path, document: Document) -> Target:
    mark = digest(fingerprint(path, document.text), document.cells)
    return Target(
        path.name, "script", mark, document.facts, path.absolute(), None, str(path), None, document
    )


def _users_file(path: Path) -> Target:
    suffix = path.suffix.lower()
    if suffix == ".ipynb":
        return _document_target(path, read_notebook(path))
    if suffix in (".md", ".markdown"):
        return _document_target(path, read_bug_report(path))
    source = read_source(path)
    is_named_so = suffix in (".py", ".pyw") or re.match(r"#!.*(python|uv run)", source)
    if is_mere_data(source) or not (is_named_so or does_something(source)):
        raise UsageError(
            f"{path} is not a Python script, a notebook (.ipynb) or a bug report (.md).",
            "If it is one, give it that ending. For any other program, use --command.",
        )
    return load_script(path, "script")


def find_target(text: str) -> Target:
    if text.startswith(MODULE_PREFIX):
        return _module_target(text.removeprefix(MODULE_PREFIX).strip())
    if (blocks := _WITH_BLOCKS.fullmatch(text)) and not os.path.exists(text):
        numbers = list(map(int, blocks[2].split(",")))
        return _document_target(path := Path(blocks[1]), read_bug_report(path, numbers))
    timings = _scripts_in(paths.timings_dir())
    corpus = timings | corpus_files()
    path = corpus.get(text, Path(text))
    if os.path.isfile(path):
        if corpus.get(path.stem) != path.resolve():
            return _users_file(path)
        return load_script(path, "timing" if path.stem in timings else "corpus")
    if text and os.path.exists(path):
        raise UsageError(f"{text} is not a regular file.", "Name a script, or use -m or --command.")
    close = [name for name in corpus if text and text in name] or difflib.get_close_matches(
        path.stem, corpus, n=3
    )
    raise UsageError(
        f"There is no script or reproducer called {text!r}.",
        f"Did you mean {' or '.join(close[:3])}?"
        if close
        else "`jaxrepro list` shows the reproducers. A script's own arguments go after `--`.",
    )
