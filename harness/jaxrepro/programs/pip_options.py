"""Tell the packages in the arguments of `pip install` or `uv add` from options and their values."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

_WITH_A_VALUE = """
abi allow-insecure-host bounds branch build-constraints cache-dir cert client-cert color config-file
config-settings constraints default-index directory editable exclude-newer exclude-newer-package
exists-action extra extra-index-url find-links global-option group implementation index
index-strategy index-url install-option keyring-provider link-mode log marker no-binary only-binary
optional overrides package platform prefix prerelease progress-bar project proxy python
python-platform python-version refresh-package reinstall-package report requirements resolution
resume-retries retries rev root root-user-action script src tag target timeout torch-backend
trusted-host upgrade-package upgrade-strategy use-deprecated use-feature
"""
_ALONE = """
active all-extras break-system-packages compile compile-bytecode debug dev disable-pip-version-check
dry-run exact force-reinstall frozen ignore-installed ignore-requires-python isolated locked
native-tls no-build no-build-isolation no-cache no-cache-dir no-clean no-color no-compile no-config
no-dependencies no-deps no-index no-input no-progress no-python-version-warning no-sources no-sync
no-use-pep517 no-warn-conflicts no-warn-script-location offline pre prefer-binary quiet raw refresh
reinstall require-hashes require-virtualenv strict system upgrade use-pep517 user verbose
"""
_TAKES_A_VALUE = dict.fromkeys(_WITH_A_VALUE.split(), True) | dict.fromkeys(_ALONE.split(), False)
_LETTERS_ALONE = "qUvIn"
_LETTERS = {"i": "index-url", "f": "find-links"}
_OTHER_SOURCES = (
    "index",
    "index-url",
    "default-index",
    "extra-index-url",
    "find-links",
    "no-index",
)
_JAXS_WHEELS = "/jax-releases/"


@dataclass
class Arguments:
    words: list[str] = field(default_factory=list)  # those that belong to no option
    left_out: list[str] = field(default_factory=list)  # options, each with its value
    names_a_source: bool = False  # then its packages may not be PyPI's


def _long_option(word: str) -> tuple[str, bool]:
    """Read a long option of pip's.

    Its full name, and whether the next word may be its value. pip accepts a name's start.
    """
    name, equals, _ = word[2:].partition("=")
    meant = [name] if name in _TAKES_A_VALUE else [n for n in _TAKES_A_VALUE if n.startswith(name)]
    is_alone = bool(meant) and not any(_TAKES_A_VALUE[each] for each in meant)
    return meant[0] if len(meant) == 1 else name, not (equals or is_alone)


def _short_options(word: str) -> tuple[str, bool]:
    """The same for a group like -qr, in which only the last can have a value."""
    rest = word[1:].lstrip(_LETTERS_ALONE)
    is_known = rest[:1] in tuple("cefirtCPbmp")
    return _LETTERS.get(rest[:1], ""), len(rest) == 1 if is_known else bool(rest)


def read_arguments(words: Iterable[str]) -> Arguments:
    """The word after an unknown option is left out, since it may be that option's value."""
    found, pending = Arguments(), deque(word for word in words if word != "--")
    while pending:
        if not (word := pending.popleft()).startswith("-"):
            found.words.append(word)
            continue
        name, takes_the_next = (_long_option if word.startswith("--") else _short_options)(word)
        if takes_the_next and pending and not pending[0].startswith("-"):
            found.left_out.append(word := f"{word} {pending.popleft()}")
        found.names_a_source |= name in _OTHER_SOURCES and _JAXS_WHEELS not in word
    return found
