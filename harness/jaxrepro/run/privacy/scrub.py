"""Take secrets, the user's and the host's name and local paths out of text that is stored."""

import contextlib
import getpass
import os
import platform
import pwd
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from jaxrepro.programs.logical_lines import places_of_names
from jaxrepro.run.privacy.secrets import (
    HIDDEN,
    Span,
    hide_recognised,
    is_secret,
    secret_values,
    with_hidden,
)
from jaxrepro.run.privacy.source_secrets import secrets_in
from jaxrepro.run.privacy.text_secrets import named_secrets
from jaxrepro.system import paths

# These name nobody, and are common words in logs.
_GENERIC_NAMES = {"", "root", "user", "localhost", "python", "jax", "main", "test"}
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_met_values: set[str] = set()
_met_lines: dict[str, str] = {}


def remember(values: Iterable[str], lines: Mapping[str, str]) -> None:
    """Have every later Scrubber hide these secrets, and show these lines in their hidden form.

    Much text is scrubbed far from the job that it came from, and none of it may miss a secret.
    """
    _met_values.update(values)
    _met_lines.update(lines)


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODES.sub("", text)


def printable(text: str) -> str:
    """Safe to show on a terminal: a script's output must not move the reader's cursor."""
    lines = without_terminal_codes(text).replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub("\ufffd", lines)


def _identity() -> tuple[set[str], set[str]]:
    """The user's names and homes: the account's and the environment's can differ."""
    users, homes = set(), {os.path.expanduser("~")}
    with contextlib.suppress(KeyError, OSError):
        users.add(getpass.getuser())
        account = pwd.getpwuid(os.getuid())
        users.add(account.pw_name)
        homes.add(account.pw_dir)
    return users, homes


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


class Scrubber:
    def __init__(
        self,
        folder_labels: Mapping[Path, str] | None = None,
        variables: Mapping[str, str] | None = None,
        words: Iterable[str] = (),
    ) -> None:
        """`folder_labels` are more folders to replace, each with its label. Secrets are taken from
        `variables` and the command-line `words`, as well as from this process's own and those
        that it remembers."""
        users, homes = _identity()
        labels = {Path.cwd(): ".", paths.PACKAGE: "<jaxrepro>", paths.cache_dir(): "<cache>"}
        if root := paths.checkout():
            labels.setdefault(root, "<checkout>")
        labels |= dict(folder_labels or {}) | {Path(home): "~" for home in homes}
        labels |= {paths.corpus_dir(): "repros", paths.timings_dir(): "timings"}
        self._folders = {
            form: label
            for folder, label in labels.items()
            for form in (str(folder), os.path.realpath(folder))
            if len(form) > 1
        }
        self._folder = re.compile(rf"(?<![\w.])({_any_of(self._folders)})(?![\w-])")
        host = platform.node()
        names = dict.fromkeys(users, "<user>") | dict.fromkeys((host, host.split(".")[0]), "<host>")
        self._names = {name: label for name, label in names.items() if name not in _GENERIC_NAMES}
        self._name = re.compile(rf"(?<![A-Za-z0-9<])({_any_of(self._names)})(?![A-Za-z0-9>])")
        secrets = secret_values(os.environ, sys.argv[1:]) | secret_values(variables or {}, words)
        secrets |= _met_values
        self._lines = sorted(_met_lines.copy().items(), key=lambda pair: -len(pair[0]))
        secrets |= set(map(printable, secrets))
        # A password that is a short word, like "test", must not eat into other words.
        short = {secret for secret in secrets if len(secret) < 8 and secret.isalpha()}
        self._secret = re.compile(rf"{_any_of(secrets - short)}|\b(?:{_any_of(short)})\b")

    def known_in(self, text: str) -> list[Span]:
        """The places of the secrets whose values it knows."""
        return [match.span() for match in self._secret.finditer(text)]

    def known_in_code(self, code: str) -> list[Span]:
        """The same, but a password like "pass" or "admin" is not the code's word of that name."""
        known = self.known_in(code)
        words = {(start, end) for start, end in known if code[start:end].isalpha()}
        return sorted(set(known) - (words and words & places_of_names(code)))

    def _with_hidden_lines(self, text: str) -> str:
        for line, hidden in self._lines:
            text = text.replace(line, hidden)
        return text

    def without_secrets(self, source: str, *, is_python: bool = False) -> str:
        """Hide the secrets in code or a setting, and change nothing else."""
        source = self._with_hidden_lines(source)
        places = [place for found in secrets_in(source) for place in found.places]
        places += self.known_in_code(source) if is_python else self.known_in(source)
        return hide_recognised(with_hidden(source, places))

    def source(self, source: str, *, is_python: bool = False) -> str:
        """Scrub code. Names are left, since a user called dev may well have a variable `dev`."""
        source = self.without_secrets(source, is_python=is_python)
        return self._folder.sub(lambda match: self._folders[match[1]], source)

    def text(self, text: str) -> str:
        text = hide_recognised(self._secret.sub(HIDDEN, self._with_hidden_lines(printable(text))))
        text = with_hidden(text, named_secrets(text, is_output=True))
        text = self._folder.sub(lambda match: self._folders[match[1]], text)
        return self._name.sub(lambda match: self._names[match[1]], text)

    def path_behind(self, shown: str) -> str:
        """The path on this machine that `text` gave a folder's label."""
        label, _, rest = shown.partition("/")
        folders = (folder for folder, each in self._folders.items() if each == label)
        return next(filter(os.path.exists, (f"{folder}/{rest}" for folder in folders)), shown)

    def words(self, words: Iterable[str], *, to_run_again: bool = False) -> list[str]:
        """Scrub a command line, in which a secret of any length follows its flag or its name."""
        scrubbed, flag = [], ""
        for word in words:
            name, equals, value = word.removeprefix("--env=").partition("=")
            if not word.startswith("-") and is_secret(flag, word):
                scrubbed.append(HIDDEN)
            elif equals and " " not in name and " " not in value and is_secret(name, value):
                scrubbed.append(word.removesuffix(value) + HIDDEN)
            else:
                scrubbed.append(self.source(word) if to_run_again else self.text(word))
            flag = word if word.startswith("-") and not equals else ""
        return scrubbed

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {
            name: HIDDEN if is_secret(name, value) else self.text(value)
            for name, value in variables.items()
        }
