"""Code that was taken out of a notebook or a bug report, and the packages that it would install."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from jaxrepro.programs.accelerators import accelerator_among, accelerator_of_extra
from jaxrepro.programs.facts import Facts
from jaxrepro.programs.install_lines import Install, without_installs
from jaxrepro.programs.known_packages import KNOWN_ON_PYPI
from jaxrepro.programs.pip_options import read_arguments

_NO_NAME = re.compile(  # though it has the form of one
    r"[\d.]+|.*\.(txt|in|pip|whl|egg|zip|tar|t?gz|bz2|xz|py|ipynb|toml|lock|cfg|ya?ml|json|log)",
    re.IGNORECASE,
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
    accelerator: str = ""
    ignored: list[str] = field(default_factory=list)

    def taken_from(self, source: str) -> str:
        """The source with each such line made harmless, and every other where it was."""
        return without_installs(source, self._take)

    def _take(self, install: Install) -> None:
        if install.adds and install.tool in ("pip", "uv"):
            arguments = read_arguments(install.arguments)
            self.ignored += arguments.left_out
            for word in arguments.words:
                self._add(word, may_be_private=arguments.names_a_source)
        elif install.adds:
            self.ignored.append(" ".join([install.tool, "install", *install.arguments]))

    def _add(self, word: str, *, may_be_private: bool) -> None:
        named = _REPOSITORY.fullmatch(word)
        try:
            wanted = Requirement(f"{named[2] or named[1]} @ {word}" if named else word)
        except InvalidRequirement:
            self.ignored.append(word)
            return
        name = canonicalize_name(wanted.name)
        if not wanted.url and _NO_NAME.fullmatch(wanted.name):
            self.ignored.append(word)
        elif may_be_private and not wanted.url and name not in KNOWN_ON_PYPI:
            self.ignored.append(f"{word} (it may be from another index)")
        elif name == "jax":
            exact = (rule.version for rule in wanted.specifier if rule.operator == "==")
            self.release = next((version for version in exact if "*" not in version), self.release)
            self.accelerator = accelerator_among([wanted]) or self.accelerator
            others = (each for each in wanted.extras - {"cpu"} if not accelerator_of_extra(each))
            self.ignored += [f"jax[{extra}]" for extra in sorted(others)]
        elif name not in ("jaxlib", "pip"):
            self.requirements.append(str(wanted))

    def facts(self) -> Facts:
        wanted = tuple(dict.fromkeys(self.requirements))
        said = [f"Its install lines are not run. They give: {', '.join(wanted)}."] if wanted else []
        if self.ignored:
            said.append(
                f"Left out of its install lines: {'; '.join(self.ignored)}. --with adds a package."
            )
        return Facts(
            dependencies=wanted,
            release=self.release,
            accelerator=self.accelerator,
            warnings=tuple(said),
        )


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
