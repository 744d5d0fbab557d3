"""Read a requirements file, or what `pip freeze` printed.

uv would build each local folder in place, and would refuse the whole file for one line that cannot
be installed. So the lines are sorted here first.
"""

import functools
import os
import re
import shlex
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement

from jaxrepro.envs.inventory import path_in
from jaxrepro.envs.projects.formats.conda_packages import add_conda_package
from jaxrepro.envs.projects.listing import Listing, is_a_project, local_path, without_login
from jaxrepro.envs.releases import index
from jaxrepro.programs.source import MAX_SCRIPT, read_bytes, saved_text
from jaxrepro.system.errors import Trouble, UsageError

_LONG = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable"}
_LONG |= {"-f": "--find-links", "-i": "--index-url", "--pypi-url": "--index-url"}
_WITH_A_VALUE = {*_LONG.values(), "--extra-index-url"}
_OPTION = re.compile(r"(--[a-z-]+|-[a-z])=?(.*)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")
_CONDA_LINE = re.compile(r"([\w.-]+)=([^=\s]+)=(\S+)")
_PLACE = re.compile(r"[./~]|[\w+]+://|file:|git\+|[A-Z]:\\|[^@;]*\.(whl|tar\.gz|zip)$|[\w-]+/")
_NAME_IN_PLACE = re.compile(
    r"[#&]egg=([\w.-]+)|(?:^|/)([A-Za-z][\w.-]*?)-\d[^/]*\.(?:whl|tar\.gz|zip)(?:#.*)?$"
)
_EXTRAS = re.compile(r"\[([\w,\s.-]*)\](?=$|&)")
_MAX_DEPTH = 20

_File = Path | str  # a string is a URL


@functools.cache
def _download(url: str) -> bytes:
    why: object = "UV_OFFLINE is set"
    if not index.is_offline():
        try:
            return index.get(url)
        except Trouble as trouble:
            why = trouble.__cause__
    raise UsageError(
        f"Cannot read {without_login(url)}: {why}.", "Save that file, and name it by its path."
    )


def _whole_lines(text: str) -> Iterator[tuple[int, str]]:
    """Join continued lines as pip does, and drop comments. Gives each line's first number too."""
    begun, first = "", 0
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        first = first or number
        line = _COMMENT.sub("", line).rstrip()
        begun += line.removesuffix("\\")
        if not line.endswith("\\"):
            if begun.strip():
                yield first, begun.strip()
            begun, first = "", 0


def _options_in(line: str) -> Iterator[tuple[str, str]]:
    """Give the long name and the value of each option on a line."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    options: list[tuple[str, list[str]]] = []
    for word in lexer:
        if option := _OPTION.fullmatch(word):
            options.append((option[1].lower(), [option[2]]))
        elif options:
            options[-1][1].append(word)  # pip freeze does not quote a path that has spaces
        else:
            raise ValueError(word)
    for flag, words in options:
        flag, value = _LONG.get(flag, flag), " ".join(words).strip()
        if flag in _WITH_A_VALUE and not value:
            raise ValueError(flag)
        yield flag, value


@dataclass(frozen=True)
class _Reader:
    listing: Listing
    starts: tuple[Path, ...]  # the folders that a local path may start from, the likeliest first
    within: tuple[_File, ...]  # the file that is being read, after those that include it

    def add_lines(self, text: str, where: str = "Line {} of") -> None:
        for number, line in _whole_lines(text):
            try:
                self._add_line(os.path.expandvars(line))
            except ValueError:
                file = without_login(str(self.within[-1]))
                raise UsageError(
                    f"{where.format(number)} {file} is not a requirement: "
                    f"{without_login(line)[:80]!r}.",
                    "Write it as pip takes it, like jax==0.4.30. Or give a lock file, an "
                    "environment.yml, a pyproject.toml, or what `pip list` or `conda list` prints.",
                ) from None

    def _add_line(self, line: str) -> None:
        if line.startswith("-"):
            for flag, value in _options_in(line):
                self._add_option(flag, value)
        elif conda := _CONDA_LINE.fullmatch(line):
            add_conda_package(self.listing, *conda.groups())
        else:
            self._add_package(re.split(r"\s--?[a-zA-Z]", line)[0].strip())

    def _add_package(self, text: str) -> None:
        place, _, marker = (part.strip() for part in re.sub(r"\s;|;\s", "\0", text).partition("\0"))
        if not _PLACE.match(place):
            wanted = Requirement(text)
            self.listing.add_requirement(wanted, self._start_of(wanted.url or "."))
            return
        extras = [
            name for found in _EXTRAS.findall(place) for name in re.findall(r"[\w.-]+", found)
        ]
        named = _NAME_IN_PLACE.search(place := _EXTRAS.sub("", place))
        name = named and (named[1] or named[2])
        self.listing.add_place(name, place, self._start_of(place), [marker], extras)

    def _start_of(self, place: str) -> Path:
        for folder in self.starts:
            if (path := local_path(place, folder)) and (os.path.isfile(path) or is_a_project(path)):
                return folder
        return self.starts[0]

    def _located(self, place: str) -> str:
        """Find a folder of wheels. pip looks beside the file first."""
        if "://" in place:
            return place
        paths = [folder.absolute() / os.path.expanduser(place) for folder in self.starts[::-1]]
        return str(next(filter(os.path.exists, paths), paths[0]))

    def _add_option(self, flag: str, value: str) -> None:
        listing = self.listing
        if flag == "--requirement":
            self._include(value, listing)
        elif flag == "--constraint":
            self._include(value, bounds := Listing())
            listing.add_settings({"constraint-dependencies": list(map(str, bounds.requirements))})
        elif flag == "--editable":
            is_marked = _PLACE.match(value) or "@" in value
            self._add_package(value if is_marked else f"./{value}")
        elif flag == "--find-links":
            listing.add_settings({"find-links": [self._located(value)]})
        elif flag in ("--index-url", "--extra-index-url"):
            named = {"url": self._located(value), "default": flag == "--index-url"}
            # As in pip, a package may come from any of the indexes.
            listing.add_settings({"index": [named], "index-strategy": "unsafe-best-match"})
        elif flag == "--no-index":
            listing.add_settings({"no-index": True})
        elif flag == "--pre":
            listing.add_settings({"prerelease": "allow"})

    def _include(self, name: str, listing: Listing) -> None:
        file: _File
        if isinstance(outer := self.within[-1], str) or "://" in name:
            url = urllib.parse.urljoin(str(outer), name)
            file = path_in(url) or url
        else:
            file = outer.parent / name
        if os.path.realpath(file) in map(os.path.realpath, self.within):
            return
        if len(self.within) > _MAX_DEPTH:
            raise UsageError(
                f"{self.within[0]} includes files more than {_MAX_DEPTH} deep.",
                "Check its -r and -c lines.",
            )
        if isinstance(file, str):
            data, starts = _download(file), self.starts
        else:
            data, starts = read_bytes(file, MAX_SCRIPT), (*self.starts, file.parent)
        inner = replace(self, listing=listing, starts=starts, within=(*self.within, file))
        inner.add_lines(saved_text(data))


def from_requirements(text: str, path: Path, start: Path, where: str = "Line {} of") -> Listing:
    """Read the text of a requirements file. `where` names a line's place in an error.

    A local path is looked for from `start`, where pip would have run, and then beside the file.
    """
    _Reader(listing := Listing(), (start, path.parent), (path,)).add_lines(text, where)
    return listing


def read_requirements(path: Path) -> Listing:
    """Read a requirements file as pip would in the file's own folder."""
    return from_requirements(saved_text(read_bytes(path, MAX_SCRIPT)), path, path.parent)
