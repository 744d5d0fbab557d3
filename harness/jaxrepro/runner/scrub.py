"""Take the user's name, the host's name and local paths out of text that will be stored."""

import contextlib
import getpass
import os
import platform
import pwd
import re
from collections.abc import Mapping
from pathlib import Path

from jaxrepro import paths

# These name nobody, and are common words in logs.
_GENERIC_NAMES = {"", "root", "user", "localhost", "python", "jax", "main", "test"}
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)KEY($|_)", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^\s/@]+@")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Safe to show on a terminal: a script's output must not move the reader's cursor."""
    lines = _TERMINAL_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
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


class Scrubber:
    def __init__(self, places: Mapping[Path, str] | None = None) -> None:
        """`places` are more folders to replace, each with its label."""
        users, homes = _identity()
        labels = {Path.cwd(): ".", paths.PACKAGE: "<jaxrepro>", paths.cache_dir(): "<cache>"}
        if root := paths.checkout():
            labels.setdefault(root, "<checkout>")
        labels |= dict(places or {}) | {Path(home): "~" for home in homes}
        self._folders = {
            form: label
            for folder, label in labels.items()
            for form in (str(folder), os.path.realpath(folder))
            if len(form) > 1
        }
        longest_first = sorted(self._folders, key=len, reverse=True)
        self._folder = re.compile(
            rf"(?<![\w.])({'|'.join(map(re.escape, longest_first))})(?![\w-])"
        )
        host = platform.node()
        names = dict.fromkeys(users, "<user>") | dict.fromkeys((host, host.split(".")[0]), "<host>")
        self._names = [
            (re.compile(rf"(?<![A-Za-z0-9<]){re.escape(name)}(?![A-Za-z0-9>])"), names[name])
            for name in sorted(names.keys() - _GENERIC_NAMES, key=len, reverse=True)
        ]

    def text(self, text: str) -> str:
        text = self._folder.sub(lambda match: self._folders[match[1]], printable(text))
        for pattern, label in self._names:
            text = pattern.sub(label, text)
        return _LOGIN_IN_URL.sub("<login>@", text)

    def assignment(self, word: str) -> str:
        """A command-line word, which may be NAME=VALUE."""
        name, equals, _ = word.removeprefix("--env=").partition("=")
        secret = equals and _SECRET_NAME.search(name)
        return f"{word[: word.index(name)]}{name}=<hidden>" if secret else self.text(word)

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {
            name: "<hidden>" if _SECRET_NAME.search(name) else self.text(value)
            for name, value in variables.items()
        }
