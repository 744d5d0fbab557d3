"""Gather the secrets in a user's program: in its source, its own modules and its settings files."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from jaxrepro.envs.projects.project_files import home_folder_of, project_root
from jaxrepro.programs.imports import own_modules, top_level_imports
from jaxrepro.programs.requirements import IN_EVERY_RELEASE
from jaxrepro.programs.source import read_bytes, read_source, saved_text
from jaxrepro.programs.targets import Target
from jaxrepro.run.privacy.secrets import MIN_LENGTH, logins_in, printed_forms, with_hidden
from jaxrepro.run.privacy.source_secrets import Found, secrets_in
from jaxrepro.run.privacy.text_secrets import named_secrets
from jaxrepro.system.errors import UsageError
from jaxrepro.system.units import MIB

MAX_SETTINGS, MAX_NAMED_FILES = MIB, 500
_SETTINGS = (".env", ".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf", ".gin", ".sh")


@dataclass
class Secrets:
    values: set[str] = field(default_factory=set)  # in the forms that programs print
    # A traceback quotes lines, in which a secret may be too short or too split to look for.
    lines: dict[str, str] = field(default_factory=dict)  # each with its hidden form

    def add(self, text: str, found: Sequence[Found]) -> None:
        logins = (text[start:end] for start, end in logins_in(text) if text[start - 1] == ":")
        self.values |= printed_forms([*logins, *(each.value for each in found)])
        hidden = with_hidden(text, (place for each in found for place in each.places))
        for line, shown in zip(text.split("\n"), hidden.split("\n"), strict=True):
            if line != shown and len(line.strip()) >= MIN_LENGTH:
                self.lines[line.strip()] = shown.strip()


def _named_files(words: Sequence[str]) -> Iterator[Path]:
    """The files that a command line names, and the tests that pytest would find."""
    names = [name for word in words for name in re.split(r"[\s\"';=:]+", word) if name]
    named = [Path(name) for name in names if os.path.exists(name)]
    yield from filter(os.path.isfile, named)
    if "pytest" in names:
        yield from Path().glob("conftest.py")
        for place in named or Path().glob("test*"):
            yield from place.rglob("*.py") if place.is_dir() else [place]


def _read(files: Iterable[Path], *, as_source: bool) -> Iterator[str]:
    for file in filter(os.path.isfile, files):
        with contextlib.suppress(UsageError):
            yield read_source(file) if as_source else saved_text(read_bytes(file, MAX_SETTINGS))


def _stamps(files: Iterable[Path]) -> list[object]:
    stamps: list[object] = []
    for file in files:
        with contextlib.suppress(OSError):
            stamps.append((file, (status := file.stat()).st_mtime_ns, status.st_size))
    return stamps


@dataclass
class _Program:
    """It is read once, and again only when one of its files has changed."""

    source: str
    words: tuple[str, ...]
    folders: tuple[Path, ...]
    _files: list[Path] = field(default_factory=list)
    _last: tuple[list[object], Secrets] | None = None

    def secrets(self) -> Secrets:
        if self._last and self._last[0] == _stamps(self._files):
            return self._last[1]
        named, secrets = list(islice(_named_files(self.words), MAX_NAMED_FILES)), Secrets()
        scripts = [file for file in named if file.suffix == ".py"]
        settings = [file for file in named if file.name.endswith(_SETTINGS)]
        settings += [folder / ".env" for folder in self.folders]
        sources = [self.source, *_read(scripts, as_source=True)]
        started = set(re.findall(r"(?<!\S)-m +(\w+)", " ".join(self.words)))
        folders = list(dict.fromkeys([*self.folders, *(file.parent for file in scripts)]))
        own = own_modules(
            started.union(*map(top_level_imports, sources)), folders, IN_EVERY_RELEASE
        )
        for source in (*sources, *own.values()):
            secrets.add(source, secrets_in(source))
        for text in (*self.words, *_read(settings, as_source=False)):
            secrets.add(text, [Found(text[slice(*span)], ()) for span in named_secrets(text)])
        self._files = [*scripts, *settings, *own]
        self._last = _stamps(self._files), secrets
        return secrets


_program = functools.lru_cache(maxsize=16)(_Program)


def secrets_of_program(target: Target, args: Sequence[str], folders: Iterable[Path]) -> Secrets:
    """Gather a program's secrets. `folders` are more places in which its own modules may be."""
    is_a_candidate = target.path and not target.typed  # its secrets are in its variables
    if target.is_ours or target.library or is_a_candidate:
        return Secrets()
    source, root = "", project_root(target)
    with contextlib.suppress(UsageError):  # the run itself says that the file is gone
        source = target.source or ""
    started = f"python -m {target.module}" if target.module else target.command or ""
    own = home_folder_of(target), Path.cwd(), *((root, root / "src") if root else ()), *folders
    return _program(source, (started, *args), tuple(dict.fromkeys(own))).secrets()
