"""What a library's data file says. docs/libraries.md describes each key."""

import difflib
import functools
import os
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from jaxrepro.envs.spec import parse_requirement
from jaxrepro.programs.source import read_bytes, saved_text
from jaxrepro.programs.version_ranges import parse_version
from jaxrepro.system.errors import UsageError
from jaxrepro.system.units import MIB

ALL = "all"
_DATA = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Library:
    name: str  # on the index
    file: str = ""  # as the user typed it, if the data file is theirs
    tests: tuple[str, ...] = ()  # files and folders of its source
    one_in: int = 1  # of so many tests one runs, chosen by a hash of its id
    args: tuple[str, ...] = ()  # more for pytest
    needs: tuple[str, ...] = ()  # packages that only its tests require
    repository: str = ""  # for one whose source distribution has no tests
    tag: str = "v{version}"
    job: str = ""  # a short program that does something real with it
    job_since: str = "0"  # the oldest version for which that was written


def _read(path: Path) -> Library:
    import msgspec  # here, since few commands need it

    try:
        stated = tomllib.loads(saved_text(read_bytes(path, MIB)))
        if unknown := stated.keys() - (Library.__dataclass_fields__.keys() - {"file"}):
            raise ValueError(f"it has no key called {min(unknown)}")
        library = msgspec.convert(stated, Library)
        canonicalize_name(library.name, validate=True)
        if library.one_in < 1:
            raise ValueError("one_in is less than 1")
    except (ValueError, msgspec.ValidationError) as error:
        raise UsageError(
            f"{path} is no data file of a library: {error}.",
            "It needs `name`, and `tests` as a list of paths. See docs/libraries.md.",
        ) from None
    for text in library.needs:
        parse_requirement(text)
    return library


@functools.cache
def known_libraries() -> dict[str, Library]:
    return {library.name: library for library in map(_read, sorted(_DATA.glob("*.toml")))}


def with_tests_on_the_index() -> list[Library]:
    return [each for each in known_libraries().values() if each.tests and not each.repository]


def _named(text: str) -> Library:
    if text.endswith(".toml") or os.path.isfile(text):
        library = replace(_read(Path(text)), file=text)
    elif (name := canonicalize_name(text)) in known_libraries():
        library = known_libraries()[name]
    else:
        names = [each.name for each in known_libraries().values() if each.tests]
        close = [n for n in names if name and name in n] or difflib.get_close_matches(name, names)
        raise UsageError(
            f"There is no library called {text!r}.",
            f"Did you mean {close[0]}?"
            if close
            else f"Choose from {', '.join(names)} or {ALL}, or give a data file of your own.",
        )
    if not library.tests:
        raise UsageError(
            f"The data file of {library.name} names no tests.",
            "Write one that does; docs/libraries.md says how.",
        )
    return library


def chosen_libraries(text: str) -> list[tuple[Library, str | None]]:
    """Read a value of --library: NAME, NAME==VERSION or `all`. A data file can stand for NAME."""
    if text.strip().lower() == ALL:
        return [(library, None) for library in with_tests_on_the_index()]
    name, is_pinned, version = (part.strip() for part in text.partition("=="))
    return [(_named(name), str(parse_version(version)) if is_pinned else None)]
