"""Read conda's environment.yml, as people write it and as `conda env export` does."""

import sys
from pathlib import Path
from typing import Any

from jaxrepro.envs.projects.formats.conda_packages import add_conda_spec
from jaxrepro.envs.projects.formats.requirements_file import from_requirements
from jaxrepro.envs.projects.listing import Listing
from jaxrepro.programs.requirements import name_of

# mamba installs an entry like `sel(linux): jax` only on that system.
_SELECTORS_HERE = ("sel(unix)", "sel(osx)" if sys.platform == "darwin" else "sel(linux)")


def parse_yaml(text: str) -> Any:
    """Parse YAML into strings, lists and dictionaries alone, so that 3.10 does not become 3.1."""
    import yaml  # here, since few commands need it

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark, why = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise ValueError(f"{why}, on line {mark.line + 1}" if mark else why) from None


def _texts(entries: Any) -> list[str]:
    listed = entries if isinstance(entries, list) else [entries]
    if not all(isinstance(each, str) for each in listed):
        raise ValueError("one of its dependencies is neither a package nor a `pip:` list")
    return list(filter(None, listed))


def from_conda_environment(file: dict[str, Any], path: Path) -> Listing:
    entries = {key.lower(): value for key, value in file.items()}["dependencies"]
    if not isinstance(entries, list):
        raise ValueError("its dependencies are not a list, with a dash before each")
    for_conda, for_pip = list[str](), list[str]()
    for entry in entries:
        for key, value in entry.items() if isinstance(entry, dict) else [("", entry)]:
            if key.lower() == "pip":
                for_pip += _texts(value)
            elif not key or key in _SELECTORS_HERE:
                for_conda += _texts(value)
            elif not key.startswith("sel("):
                raise ValueError(f"its dependencies have `{key}:`, where only `pip:` may stand")
    # conda runs pip last, and in the file's folder. So pip's versions replace conda's.
    listing = from_requirements("\n".join(for_pip), path, path.parent, "Entry {} under `pip:` in")
    of_pip = listing.requirements[:]
    replaced = {name_of(each) for each in of_pip if each.specifier or each.url}
    for text in for_conda:
        add_conda_spec(listing, text)
    of_conda = listing.requirements[len(of_pip) :]
    kept = [each for each in of_conda if each.extras or name_of(each) not in replaced]
    listing.requirements = kept + of_pip
    return listing
