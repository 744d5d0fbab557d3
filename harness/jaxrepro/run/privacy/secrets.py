"""Recognise secrets: by the name that they are given under, by their place, or by their shape."""

import json
import re
import shlex
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping

HIDDEN, HIDDEN_LOGIN = "<hidden>", "<login>@"
Span = tuple[int, int]
MIN_LENGTH = 4  # a shorter value is hidden beside its name, but not looked for elsewhere
_SECRET_WORD = re.compile(
    r".*(token|secrets?|passw(or)?d|passphrase|credentials?|(api|access|secret|private|account)key)"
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
_LOGIN_IN_URL = re.compile(r"(?<=://)(?!git@|<login>@)[^\s/'\"{}]+@")
_NAME = r"(?<![\w-])(?P<name>[\w-]{1,60}+)"
_IN_QUERY = re.compile(rf"(?<=[?&]){_NAME}=(?P<value>[^\s&#'\"<>{{}}]+)")
_AFTER_SCHEME = re.compile(r"\b(?:Bearer|(?<=: )Basic) (?P<value>(?![a-z]+\b)[\w.~+/=-]{8,})")


def words_in(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def is_secret_name(name: str) -> bool:
    words = words_in(name)
    if not words or words[-1] in _ABOUT_A_SECRET or name == "PWD":
        return False
    return any(
        _SECRET_WORD.fullmatch(word) and before not in _HARMLESS_BEFORE
        for before, word in zip(["", *words], words, strict=False)
    )


def is_secret(name: str, value: str) -> bool:
    if name.startswith("-") and is_everyday_use(name, value):  # like --key accuracy
        return False
    return is_secret_name(name) and not _SWITCH_OR_COUNT.fullmatch(value)


def is_everyday_use(name: str, value: str) -> bool:
    """Whether `key`, `pass` or `token` stands beside a plain word, and so names no secret."""
    return bool(re.fullmatch(r"[a-z_./-]{1,30}", value)) and not _UNMISTAKABLE.search(name)


def _named_values(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Find NAME=VALUE and --name VALUE, also inside a word that is a whole command."""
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
    """Find the secrets in the variables and the words, with the forms that programs print."""
    words = list(words)
    named = (*variables.items(), *_named_values(words))
    values = {value for name, value in named if is_secret(name, value) and value[0] != "$"}
    for text in (*variables.values(), *words):
        if "://" in text:
            values |= {login[:-1].partition(":")[2] for login in _LOGIN_IN_URL.findall(text)}
            values |= {m["value"] for m in _IN_QUERY.finditer(text) if _is_secret_in_query(m)}
    return printed_forms(values)


def printed_forms(secrets: Iterable[str]) -> set[str]:
    """What to look for: each as it is, quoted and URL-encoded, and the long words in it."""
    values = {value for value in secrets if not _SWITCH_OR_COUNT.fullmatch(value)}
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


def recognised_in(text: str) -> Iterator[Span]:
    """The places of tokens with a known shape, and of the secrets in URLs and headers."""
    yield from (match.span() for match in _SHAPES.finditer(text))
    yield from (match.span("value") for match in _AFTER_SCHEME.finditer(text))
    yield from (m.span("value") for m in _IN_QUERY.finditer(text) if _is_secret_in_query(m))


def logins_in(text: str) -> Iterator[Span]:
    """The place of the password in each URL's login, or of the login if it has no password."""
    for login in _LOGIN_IN_URL.finditer(text):
        yield login.start() + login[0].find(":") + 1, login.end() - 1


def with_hidden(text: str, spans: Iterable[Span]) -> str:
    """The text with a mark in each of those places. Every line stays where it was."""
    parts, done = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > done:
            parts += [text[done:start], re.sub(r"[^\n]+", HIDDEN, text[max(start, done) : end])]
            done = end
    return "".join([*parts, text[done:]])


def has_hidden_part(text: str) -> bool:
    return HIDDEN in text or HIDDEN_LOGIN in text


def hide_recognised(text: str) -> str:
    """Hide what is a secret under any name."""
    text = _LOGIN_IN_URL.sub(HIDDEN_LOGIN, text)
    return with_hidden(text, recognised_in(text))
