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

from jaxrepro import paths
from jaxrepro.runner.secrets import HIDDEN, hide_recognised, is_secret, secret_values

# These name nobody, and are common words in logs.
_GENERIC_NAMES = {"", "root", "user", "localhost", "python", "jax", "main", "test"}
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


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
        `variables` and the command-line `words`, as well as from this process's own."""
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
        secrets |= set(map(printable, secrets))
        # A password that is a short word, like "test", must not eat into other words.
        short = {secret for secret in secrets if len(secret) < 8 and secret.isalpha()}
        self._secret = re.compile(rf"{_any_of(secrets - short)}|\b(?:{_any_of(short)})\b")

    def without_secrets(self, source: str) -> str:
        """For code or a setting. It comes back as it is unless it holds a secret."""
        return hide_recognised(self._secret.sub(HIDDEN, source), is_source=True)

    def source(self, source: str) -> str:
        """For code. Names are left, since a user called dev may well have a variable `dev`."""
        return self._folder.sub(lambda match: self._folders[match[1]], self.without_secrets(source))

    def text(self, text: str) -> str:
        text = hide_recognised(self._secret.sub(HIDDEN, printable(text)))
        text = self._folder.sub(lambda match: self._folders[match[1]], text)
        return self._name.sub(lambda match: self._names[match[1]], text)

    def path_behind(self, shown: str) -> str:
        """The path on this machine that `text` gave a folder's label."""
        label, _, rest = shown.partition("/")
        folders = (folder for folder, each in self._folders.items() if each == label)
        return next(filter(os.path.exists, (f"{folder}/{rest}" for folder in folders)), shown)

    def words(self, words: Iterable[str], *, to_run_again: bool = False) -> list[str]:
        """A command line, in which a secret of any length follows its flag or its name."""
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
