"""A target is the thing that runs: a corpus reproducer, a user's script, or a shell command."""

import difflib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jaxrepro import paths
from jaxrepro.corpus.facts import FOUNDING, Facts
from jaxrepro.corpus.metadata import read_facts
from jaxrepro.corpus.source import fingerprint, read_source
from jaxrepro.errors import UsageError
from jaxrepro.hashing import digest

Origin = Literal["corpus", "timing", "script", "command"]


@dataclass(frozen=True)
class Target:
    name: str
    origin: Origin
    fingerprint: str
    facts: Facts = field(default_factory=Facts)
    path: Path | None = None
    command: str | None = None
    typed: str | None = None  # the path as the user gave it, which the script sees in sys.argv

    @property
    def is_ours(self) -> bool:
        """Ours run in a clean setting; the user's run in the user's."""
        return self.origin not in ("script", "command")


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


def load_corpus() -> list[Target]:
    """The founding scenarios, then the rest by area."""
    corpus = [load_script(path, "corpus") for path in corpus_files().values()]
    return sorted(corpus, key=lambda target: FOUNDING not in target.facts.tags)


def load_timings() -> list[Target]:
    return [load_script(path, "timing") for path in _scripts_in(paths.timings_dir()).values()]


def command_target(command: str) -> Target:
    if not command.strip():
        raise UsageError("--command is empty.", 'Give a shell command, like "pytest -x tests".')
    return Target("command", "command", digest(command, str(Path.cwd())), command=command)


def find_target(text: str) -> Target:
    timings = _scripts_in(paths.timings_dir())
    corpus = timings | corpus_files()
    path = corpus.get(text, Path(text))
    if os.path.isfile(path):
        if corpus.get(path.stem) != path.resolve():
            return load_script(path, "script")
        return load_script(path, "timing" if path.stem in timings else "corpus")
    if text and os.path.exists(path):
        raise UsageError(
            f"{text} is not a regular file.", "Name a script, or use --command for anything else."
        )
    close = [name for name in corpus if text and text in name] or difflib.get_close_matches(
        path.stem, corpus, n=3
    )
    raise UsageError(
        f"There is no script or reproducer called {text!r}.",
        f"Did you mean {' or '.join(close[:3])}?"
        if close
        else "`jaxrepro list` shows the reproducers. A script's own arguments go after `--`.",
    )
