"""Find the secrets that stand beside their names in text that is not Python.

That is output, comments, shell lines, magics, connection strings and settings files.
"""

import re
from collections.abc import Iterator

from jaxrepro.run.privacy.credentials import (
    MENTION,
    is_credential,
    looks_like_a_token,
    looks_random,
    stands_for_one,
)
from jaxrepro.run.privacy.secrets import Span, is_everyday_use, is_secret

_NAME = re.compile(r"(?<![\w-])[\w-]{3,60}+(?=[\"' \t=:])")
_GIVES = re.compile(r"[\"']?\]?(?:: ?(?:str|bytes)\b[^=\n]{0,20}+(?==))?[ \t]*+(?::?=>?|:)[ \t]*+")
_SPACE = re.compile(r"[ \t]++(?:\\\n[ \t]*+)?(?![-=])")
_VALUE = re.compile(
    r"(?:Bearer |Basic |Token )?(?:[bfru]{0,2}(?P<quote>[\"'])(?:Bearer |Basic |Token )?"
    r"(?P<quoted>(?:(?!(?P=quote))[^\\\n]|\\.){1,4000}+)(?P=quote)"
    r"|(?P<bare>[^\s'\"`,;&()\[\]{}<=][^\s'\"`,;&()\[\]{}<]*+)(?P<is_called>[(\[])?)"
)
_AFTER_A_COMMAND = re.compile(
    r"\b(?:curl|wget)\b[^\n]{0,300}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,100}+:([^\s\"'$<{]++)"
    r"|\b(?:sshpass|mysql|docker login)\b[^\n]{0,300}?(?<= )-p ?[\"']?([^\s\"'$<{]++)"
)
_AFTER_A_HOLE = re.compile(r"://\{\}:([^\s/@{<]++)@")  # a URL whose user an f-string fills in
_REST_OF_A_WORD = re.compile(r"[^\s'\"`<]{0,200}+")
_LOGS_IN = re.compile(r"\blogin(?: +--?[\w-]++){0,5}+ +([^\s\"'-][^\s\"']*+)")
_TYPES = {"string", "optional", "required", "boolean", "missing", "invalid"}
_DOTTED = re.compile(r"[A-Za-z_]++(?:\.[A-Za-z_]++)++")
MIN_WORD = 6
# Such a value is not searched for more names, which could take very long.
_LONG_VALUE = re.compile(r"[=:][^\s'\"`,;&()\[\]{}<]{100,}+")


def _is_a_value(name: str, between: str, word: str, following: str) -> bool:
    """Whether a word without quotes is the name's value, and not code or part of a sentence."""
    if word.lower() in (name.lower(), *_TYPES) or _DOTTED.fullmatch(word):
        return False
    if between == "=" or looks_like_a_token(word):
        return True
    if ":" in between and not between.endswith((" ", "\t")):
        return False
    is_in_a_sentence = re.match(r" [A-Za-z(]", following) or word.endswith((".", ":"))
    return len(word) >= MIN_WORD and not (is_in_a_sentence and re.fullmatch(r"[A-Za-z.:]+", word))


def _may_be_secret(name: str, between: str, value: str) -> bool:
    """Test output more loosely than code, since hiding too much there breaks nothing."""
    is_one_word = len(value) >= MIN_WORD and not re.search(r"[\s{}<]", value)
    is_a_setting = between.strip() != "" and is_one_word
    return is_a_setting and is_secret(name, value) and not is_everyday_use(name, value.lower())


def _is_secret_in_a_shell(name: str, value: str) -> bool:
    """Judge an option or a variable as on jaxrepro's own command line."""
    is_a_shells = name.startswith("-") or name.isupper()
    is_harmless = is_everyday_use(name, value) or stands_for_one(value)
    return is_a_shells and is_secret(name, value) and not is_harmless


def _secrets_after(name: re.Match[str], *, is_output: bool) -> Iterator[Span]:
    text = name.string
    is_in_a_magic = text.endswith(("%env ", "%set_env "), 0, name.start())
    gives = _GIVES.match(text, name.end())
    if not gives and (name[0].startswith("-") or is_in_a_magic):
        gives = _SPACE.match(text, name.end())
    if not (gives and (given := _VALUE.match(text, gives.end()))):
        return
    group = "quoted" if given["quoted"] else "bare"
    value, (start, end) = given[group], given.span(group)
    is_a_value = not given["is_called"] and _is_a_value(
        name[0], gives[0], value, text[end : end + 2]
    )
    if not (is_a_value or is_in_a_magic or group == "quoted"):
        return
    is_loose_enough = is_output and _may_be_secret(name[0], gives[0], value)
    if is_loose_enough or is_credential(name[0], value) or _is_secret_in_a_shell(name[0], value):
        yield start, end
        # A variable's value goes on past the commas and brackets that end one in a sentence.
        is_a_variable = is_in_a_magic or (name[0].isupper() and text[end : end + 1] != ";")
        if group == "bare" and is_a_variable and (rest := _REST_OF_A_WORD.match(text, end)):
            yield start, rest.end()


def named_secrets(text: str, *, is_output: bool = False) -> Iterator[Span]:
    """The places of the values in `NAME=VALUE`, `name: value`, `--name VALUE` and the like."""
    if not MENTION.search(text.lower()):
        return
    done = 0
    for name in _NAME.finditer(text):
        if name.start() >= done and MENTION.search(name[0].lower()):
            yield from dict.fromkeys(_secrets_after(name, is_output=is_output))
            if (rest := _LONG_VALUE.match(text, name.end())) is not None:
                done = rest.end()
    for pattern in (_AFTER_A_COMMAND, _AFTER_A_HOLE):
        yield from (match.span(match.lastindex or 0) for match in pattern.finditer(text))
    yield from (match.span(1) for match in _LOGS_IN.finditer(text) if looks_random(match[1]))
