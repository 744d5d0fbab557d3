"""Read a requirements file, or what `pip freeze` printed.

uv would build each local folder in place, and would refuse the whole file for one line that cannot
be installed. So the lines are sorted here first.
"""

import os
import re
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from jaxrepro.corpus.source import MAX_SCRIPT, read_bytes, saved_text
from jaxrepro.errors import UsageError
from jaxrepro.setups.listing import Listing

_OPTION = re.compile(r"(-[a-z]|--[a-z-]+)[=\s]*[\"']?(.*?)[\"']?")
_LONG = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable"}
_LONG |= {"-f": "--find-links", "-i": "--index-url"}
_CONDA_LINE = re.compile(r"([\w.-]+)=([^=\s]+)=(\S+)")
_NAME_IN_PLACE = re.compile(r"[#&]egg=([\w.-]+)|([\w.]+)-\d[^/]*\.(?:whl|tar\.gz|zip)$")


def _add_place(listing: Listing, place: str, folder: Path) -> None:
    named = _NAME_IN_PLACE.search(place)
    listing.add_place(
        named and (named[1] or named[2]), re.sub(r"\[[\w,\s-]*\]$", "", place), folder
    )


def _add_option(listing: Listing, flag: str, value: str, within: tuple[Path, ...]) -> None:
    folder = within[-1].parent
    located = value if "://" in value else str(folder.absolute() / value)
    if flag == "--requirement":
        _read_into(listing, folder / value, within)
    elif flag == "--constraint":
        _read_into(bounds := Listing(), folder / value, within)
        listing.add_settings({"constraint-dependencies": list(map(str, bounds.requirements))})
    elif flag == "--editable":
        _add_place(listing, value, folder)
    elif flag == "--find-links":
        listing.add_settings({"find-links": [located]})
    elif flag in ("--index-url", "--extra-index-url"):
        index = {"url": located, "default": flag == "--index-url"}
        # As in pip, a package may come from any of the indexes.
        listing.add_settings({"index": [index], "index-strategy": "unsafe-best-match"})
    elif flag == "--no-index":
        listing.add_settings({"no-index": True})


def _add_line(listing: Listing, line: str, within: tuple[Path, ...]) -> None:
    if option := _OPTION.fullmatch(line):
        _add_option(listing, _LONG.get(option[1], option[1]), option[2], within)
    elif conda := _CONDA_LINE.fullmatch(line):
        if conda[1] == "python":
            listing.python = f"=={conda[2].rpartition('.')[0]}.*"
        elif conda[3].startswith("py") or "_py" in conda[3]:
            listing.requirements.append(Requirement(f"{conda[1]}=={conda[2]}"))
        else:
            listing.left_out.append(f"{conda[1]} (a conda build)")
    elif re.match(r"[./~]|[\w+]+://|[A-Z]:\\|[^@;]*\.(whl|tar\.gz|zip)$|\w+/", line):
        _add_place(listing, line, within[-1].parent)
    elif (wanted := Requirement(re.split(r"\s--", line)[0])).url and not wanted.marker:
        listing.add_place(wanted.name, wanted.url, within[-1].parent)
    else:
        listing.requirements.append(wanted)


def _read_into(listing: Listing, path: Path, within: tuple[Path, ...]) -> None:
    if path.resolve() in map(Path.resolve, within):
        return
    lines, begun = saved_text(read_bytes(path, MAX_SCRIPT)).split("\n"), ""
    for number, line in enumerate([*lines, ""], start=1):
        begun += re.sub(r"(^|\s)#.*", "", line).rstrip()
        if begun.endswith("\\"):
            begun = begun[:-1] + " "
        elif whole := os.path.expandvars(begun).strip():
            try:
                _add_line(listing, whole, (*within, path))
            except InvalidRequirement:
                raise UsageError(
                    f"Line {number} of {path} is not a requirement: {begun.strip()[:80]!r}.",
                    "Give a requirements file, what `pip freeze` prints, uv.lock, poetry.lock or "
                    "pylock.toml.",
                ) from None
            begun = ""
        else:
            begun = ""


def read_requirements(path: Path) -> Listing:
    _read_into(listing := Listing(), path, ())
    return listing
