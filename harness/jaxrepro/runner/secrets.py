"""Recognise secrets: by the name that they are given under, by their place, or by their shape."""

import json
import re
import shlex
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping

HIDDEN, HIDDEN_LOGIN = "<hidden>", "<login>@"
MIN_LENGTH = 4  # a shorter value is hidden beside its name, but not looked for elsewhere
_SECRET_WORD = re.compile(
    r".*(token|secrets?|passw(or)?d|passphrase|credentials?|(api|access|secret|private)key)"
    r"|key|pass|pwd|pat|auth|authorization|bearer|cookie|dsn|webhook"
)
# A name that ends so says where a secret is, or how it is used.
_ABOUT_A_SECRET = {"file", "path", "dir", "id", "ids", "sock", "name", "type", "len", "length"}
# Tokens of a language model, and keys of a generator or a table.
_HARMLESS_BEFORE = {"pad", "eos", "bos", "unk", "sep", "cls", "mask", "prng", "rng", "sort"}
_UNMISTAKABLE = re.compile(r"(?i)passw|secret|api.?key|[_-]token|db.?pass")
_SWITCH_OR_COUNT = re.compile(r"(?i)true|false|yes|no|on|off|none|null|-?\d{0,5}(\.\d*)?")
_SHAPES = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"hf_[A-Za-z0-9]{30,}"  # Hugging Face
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"  # GitHub, GitLab
    r"|sk-[\w-]{32,}|[sr]k_live_\w{20,}"  # OpenAI, Anthropic, Stripe
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w.-]{20,}"  # AWS, Google
    r"|xox[abeprs]-[\w-]{10,}|pypi-AgE[\w-]{40,}|npm_[A-Za-z0-9]{36}|wandb_v1_\w{30,}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"  # JSON web tokens
    r")|(?<=hooks\.slack\.com/services/)[\w/]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
)
_LOGIN_IN_URL = re.compile(r"(?<=://)(?!git@)[^\s/'\"{}]+@")
_NAME = r"(?<![\w-])(?P<name>[\w-]{1,60}+)"
_IN_QUERY = re.compile(rf"(?<=[?&]){_NAME}=(?P<value>[^\s&#'\"<>{{}}]+)")
_AFTER_SCHEME = re.compile(r"\b(?:Bearer|(?<=: )Basic) (?P<value>(?![a-z]+\b)[\w.~+/=-]{8,})")
_QUOTED = re.compile(rf"{_NAME}['\"]?]?(?: ?[=:] ?)(['\"])(?P<value>[^'\"\s{{}}<]{{6,}})\2")
_BARE = re.compile(rf"{_NAME}(?:=|: )(?P<value>[^\s'\",;&()\[\]{{}}<]{{6,}}+)(?![(\[])")


def is_secret_name(name: str) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    if not words or words[-1] in _ABOUT_A_SECRET or name == "PWD":
        return False
    return any(
        _SECRET_WORD.fullmatch(word) and before not in _HARMLESS_BEFORE
        for before, word in zip(["", *words], words, strict=False)
    )


def is_secret(name: str, value: str) -> bool:
    if name.startswith("-") and _is_everyday_use(name, value):  # like --key accuracy
        return False
    return is_secret_name(name) and not _SWITCH_OR_COUNT.fullmatch(value)


def _is_everyday_use(name: str, value: str) -> bool:
    """`key`, `pass` and `token` are everyday words here, so beside a plain word they are that."""
    return bool(re.fullmatch(r"[a-z_./-]{1,30}", value)) and not _UNMISTAKABLE.search(name)


def _named_values(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """From NAME=VALUE and --name VALUE, also inside a word that is a whole command."""
    flag = ""
    for word in words:
        if flag and not word.startswith("-"):
            yield flag, word
        flag = word if word.startswith("-") and "=" not in word else ""
        rest = word
        while assigned := re.match(r"([\w.+-]+)=(.*)", rest, re.DOTALL):  # --env=NAME=VALUE
            yield assigned[1], (rest := assigned[2])
        command = word.removeprefix("--command=")
        if re.search(r"\s", command) and (inner := _split(command)) != [command]:
            yield from _named_values(inner)


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:
        return command.split()


def secret_values(variables: Mapping[str, str], words: Iterable[str]) -> set[str]:
    """Those in the variables and the command-line words, with the forms that programs print."""
    words = list(words)
    named = (*variables.items(), *_named_values(words))
    values = {value for name, value in named if is_secret(name, value) and value[0] != "$"}
    for text in (*variables.values(), *words):
        if "://" in text:
            values |= {login[:-1].partition(":")[2] for login in _LOGIN_IN_URL.findall(text)}
            values |= {m["value"] for m in _IN_QUERY.finditer(text) if _is_secret_in_query(m)}
    values |= {part for value in values for part in value.split() if len(part) > 2 * MIN_LENGTH}
    forms = {
        form
        for value in values
        for form in (
            value,
            repr(value)[1:-1],
            json.dumps(value)[1:-1],
            urllib.parse.quote(value, safe="", errors="replace"),
        )
    }
    return {form for form in forms if len(form) >= MIN_LENGTH}


def _is_secret_in_query(match: re.Match[str]) -> bool:
    signs_the_link = match["name"].lower().endswith(("sig", "signature"))
    return signs_the_link or is_secret(match["name"], match["value"])


def _without_value(match: re.Match[str]) -> str:
    start, end = (bound - match.start() for bound in match.span("value"))
    return match[0][:start] + HIDDEN + match[0][end:]


def _hide_in_query(match: re.Match[str]) -> str:
    return _without_value(match) if _is_secret_in_query(match) else match[0]


def _hide_beside_name(match: re.Match[str]) -> str:
    name, value = match["name"], match["value"]
    is_hidden = is_secret(name, value) and not _is_everyday_use(name, value.lower())
    return _without_value(match) if is_hidden else match[0]


def has_hidden_part(text: str) -> bool:
    return HIDDEN in text or HIDDEN_LOGIN in text


def hide_recognised(text: str, *, is_source: bool = False) -> str:
    """Hide what can be told from the text alone. In source, only literals can be secrets."""
    text = _SHAPES.sub(HIDDEN, _LOGIN_IN_URL.sub(HIDDEN_LOGIN, text))
    text = _AFTER_SCHEME.sub(_without_value, _IN_QUERY.sub(_hide_in_query, text))
    text = _QUOTED.sub(_hide_beside_name, text)
    return text if is_source else _BARE.sub(_hide_beside_name, text)
