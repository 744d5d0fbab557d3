"""Code that was taken out of a notebook or a bug report, and the packages that it would install."""

import re
import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from jaxrepro.corpus.facts import Facts

_INSTALLER = re.compile(
    r"^([ \t]*)[!%]?[ \t]*(?:\S*(?:python[\d.]*|executable\}) -m |uv )?"
    r"(pip3?|conda|mamba) +(?:-\S+ +)*(install|uninstall) +((?:.*\\\n)*.*)",
    re.MULTILINE,
)
_TAKE_A_VALUE = re.compile(
    r"-[cefirt]|--(constraint|editable|find-links|(extra-)?index-url|requirement|target)"
    r"|--((no|only)-binary|upgrade-strategy|progress-bar)"
)
_REPOSITORY = re.compile(r"git\+\w+://[^/]+/[^@#]*?([\w.-]+?)(?:\.git)?/?(?:@[^#]+)?(?:#egg=(.+))?")


class Cell(NamedTuple):
    number: int | None  # among all the cells of a notebook, from 1
    source: str
    may_raise: bool = False


@dataclass
class Installs:
    """Collects what `pip install` lines ask for."""

    requirements: list[str] = field(default_factory=list)
    release: str | None = None
    ignored: list[str] = field(default_factory=list)

    def taken_from(self, source: str) -> str:
        """The source with each such line made harmless, and every other where it was."""

        def take(line: re.Match[str]) -> str:
            indent, tool, verb, rest = line.groups()
            if verb == "install" and tool.startswith("pip"):
                self._add_words(rest.replace("\\\n", " "))
            elif verb == "install":
                self.ignored.append(f"{tool} install {rest}")
            nothing = "true" if source.startswith(("%%bash", "%%sh")) else "pass"
            return indent + nothing + "\n" * rest.count("\n")

        return _INSTALLER.sub(take, source)

    def _add_words(self, text: str) -> None:
        try:
            words = iter(shlex.split(re.split(r" (?:\d?>|&|\|)", text)[0], comments=True))
        except ValueError:
            self.ignored.append(text)
            return
        for word in words:
            if _TAKE_A_VALUE.fullmatch(word):
                self.ignored.append(f"{word} {next(words, '')}")
            elif not word.startswith("-"):
                self._add(word)

    def _add(self, word: str) -> None:
        named = _REPOSITORY.fullmatch(word)
        try:
            wanted = Requirement(f"{named[2] or named[1]} @ {word}" if named else word)
        except InvalidRequirement:
            self.ignored.append(word)
            return
        name = canonicalize_name(wanted.name)
        if name == "jax":
            exact = (rule.version for rule in wanted.specifier if rule.operator == "==")
            self.release = next((version for version in exact if "*" not in version), self.release)
            self.ignored += [f"jax[{extra}]" for extra in sorted(wanted.extras - {"cpu"})]
        elif name not in ("jaxlib", "pip"):
            self.requirements.append(str(wanted))

    def facts(self) -> Facts:
        wanted = tuple(dict.fromkeys(self.requirements))
        said = [f"Its install lines are not run. They give: {', '.join(wanted)}."] * bool(wanted)
        if self.ignored:
            said.append(
                f"Left out of its install lines: {'; '.join(self.ignored)}. --with adds a package."
            )
        return Facts(dependencies=wanted, release=self.release, warnings=tuple(said))


@dataclass(frozen=True)
class Document:
    cells: tuple[Cell, ...]
    facts: Facts

    @property
    def is_notebook(self) -> bool:
        return self.cells[0].number is not None

    @property
    def text(self) -> str:
        """As one script to read."""
        if not self.is_notebook:
            return self.cells[0].source.strip("\n") + "\n"
        return "\n".join(f"# %% cell {cell.number}\n{cell.source}\n" for cell in self.cells)
