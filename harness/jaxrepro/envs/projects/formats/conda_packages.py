"""Turn one of conda's packages into PyPI's.

conda has names of its own, which may be a stranger's on the index. So a name is asked of the index
only if pip installed the package, or if the name is known to mean the same there.
"""

import re

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from jaxrepro.envs.projects.listing import Listing
from jaxrepro.programs.known_packages import name_on_pypi
from jaxrepro.programs.requirements import version_in

_NAME = re.compile(r"[a-z\d]([\w.-]*[a-z\d])?")  # as PyPI allows; conda also has _libgcc_mutex
_PYTHON_BUILD = re.compile(r"(?<![a-z])py|py\d|\*")
_SPEC = re.compile(r"(?:\S*::)?([\w.-]+)\s*([^\[]*?)\s*(?:\[(.*)\])?")
_VERSION_AND_BUILD = re.compile(r"([=<>!~]*[\w.*+!]+(?:[,|][=<>!~]*[\w.*+!]+)*)(?:[= ]+(\S+))?")
_IN_BRACKETS = re.compile(r"""(\w+)\s*=\s*(?:["']([^"']*)["']|([^,\s]+))""")


def _add(listing: Listing, name: str, rule: str, build: str) -> None:
    """Add a package, with its versions as pip writes them. The build is empty if it is unknown."""
    name, build = name.lower(), build.lower()
    try:
        versions = SpecifierSet(rule)
    except InvalidSpecifier:
        versions = None
    if name == "python" and versions is not None:
        # The patch release that conda had is seldom the one on this machine.
        listing.python = re.sub(r"==(\d+\.\d+)[^,]*", r"==\1.*", rule)
    elif build.startswith("dev_"):
        listing.left_out.append(f"{name} (a local path that the list does not give)")
    elif not _NAME.fullmatch(name) or (build and not _PYTHON_BUILD.search(build)):
        listing.left_out.append(f"{name} (a conda build)")
    elif versions is None:
        listing.left_out.append(f"{name} (conda's version {rule.lstrip('=')})")
    elif known := name if build.startswith("pypi") else name_on_pypi(name):
        listing.requirements.append(Requirement(f"{known}{versions}"))
    else:
        listing.left_out.append(f"{name} (conda's name)")
        if version_in(pin := Requirement(f"{name}{versions}")):
            listing.others.append(pin)  # another package may require it by name
    if name == "jaxlib" and (cuda := re.match(r"\*?cuda(\d\d)?", build)):
        listing.requirements.append(Requirement(f"jax[cuda{cuda[1] or ''}]"))


def add_conda_package(listing: Listing, name: str, version: str, build: str) -> None:
    """Add a package that is installed in a conda environment."""
    _add(listing, name, f"=={version}", "pypi" if build.lower() == "<pip>" else build)


def _pips_rule(rule: str, *, has_a_build: bool) -> str:
    """Translate conda's versions, in which =1.26 means 1.26.*, and a bare 1.26 is exact."""
    rules = []
    for part in rule.split(","):
        version = part.lstrip("=<>!~")
        operator, stem = part.removesuffix(version), version.rstrip(".*")
        # =0.4.30 also allows 0.4.30.1, but whoever writes three numbers means that release.
        is_short = operator == "=" and not has_a_build and re.fullmatch(r"\d+(\.\d+)?", stem)
        if stem and operator in ("", "=", "==", "!="):
            tail = ".*" if is_short or stem != version else ""
            rules.append(f"{'!=' if operator == '!=' else '=='}{stem}{tail}")
        elif stem:
            rules.append(operator + stem)
    return ",".join(rules)


def add_conda_spec(listing: Listing, text: str) -> None:
    """Add a package as conda is asked for it, like conda-forge::jax=0.4.30 or numpy >=1.26,<2."""
    spec = _SPEC.fullmatch(re.sub(r"(?<=[=<>,|])\s+|\s+(?=[,|])", "", text.strip()))
    if not (spec and (parts := _VERSION_AND_BUILD.fullmatch(spec[2] or "*"))):
        raise ValueError(f"{text[:80]!r} is not a package as conda writes one")
    more = {key: quoted or bare for key, quoted, bare in _IN_BRACKETS.findall(spec[3] or "")}
    rule, build = more.get("version") or parts[1], more.get("build") or parts[2] or ""
    # pip has no "or". The last choice is usually the newest, which conda prefers.
    rule = rule.replace(" ", "").rpartition("|")[2]
    _add(listing, spec[1], _pips_rule(rule, has_a_build=bool(build)), build)
