"""Decide whether a text that a program gives to a name is a secret.

`key` and `token` are everyday words in JAX code. So the less a name says, the more the text itself
must look like a secret.
"""

import re

from jaxrepro.run.privacy.secrets import is_secret_name, words_in

# Text without any of these names no secret, and need not be read.
MENTION = re.compile(
    r"key|token|secret|pass|pwd|pat\b|auth|cred|bearer|cookie|dsn|webhook|signature"
    r"|login|curl|wget|mysql|://"
)
_OWNER = (
    r"api|access|account|admin|app|auth|bearer|bot|client|db|deploy|encryption|license|master|oauth"
    r"|private|refresh|root|secret|service|session|signing|smtp|subscription|anthropic|aws|azure"
    r"|comet|discord|gcp|gh|github|gitlab|google|hf|hub|huggingface|kaggle|mlflow|mysql|neptune"
    r"|openai|pg|postgres|pypi|redis|slack|telegram|tracking|wandb"
)
_VARIANT = r"(?: (?:value|str|string|b|hex|dev|prod|test|old|new|default|read|write))*"
_SURE_NAME = re.compile(
    r"(?:(?:passw(?:or)?d|passphrase|secret|credential)s?|authorization"
    rf"|\b(?:{_OWNER}) ?(?:key|token|pass|pwd|pat)s?|\bshared access signature){_VARIANT}$"
)
_LIKELY_NAME = re.compile(rf"(?:token|\b(?:auth|bearer|cookie|pat|webhook)){_VARIANT}$")
_STANDS_FOR_ONE = re.compile(
    r"\W*|<[^<>]*>|\[[^\[\]]*\]|\$(?:[A-Z_]+|[a-z_]+)|\$[{(].*|\{[^{}]*\}|%(?:\(\w+\))?[sr]"
    r"|(?i:x+|true|false|yes|no|on|off|none|null|bearer|basic|token)"
    r"|(?:~|\.\.?)/\S*|/[a-z_./-]+|[\w./-]+\.(?:json|txt|pem|ya?ml|toml|ini|env|key|py)"  # a file
)
_VARIABLE = re.compile(r"[A-Z]*+(?:_[A-Z]++)*+(?:_\d\d?)?")
_WORDS = re.compile(r"(?:[A-Z]++|[A-Za-z][a-z]++(?:[A-Z][a-z]++)*+)\d*+")
_HEX = re.compile(r"(?=\D*+\d)(?=\d*+\D)[0-9a-f]+")
MIN_TOKEN, MAX_NAME = 8, 100


def _is_random(piece: str) -> bool:
    """Unlike bfloat16, imagenet2012 or LayerNorm."""
    numbers = re.findall(r"\d+", piece)
    if _HEX.fullmatch(piece) or len(numbers) > 2:
        return True
    if _WORDS.fullmatch(piece):
        return bool(numbers) and len(numbers[0]) > 4
    has_both_cases = piece not in (piece.lower(), piece.upper())
    if not numbers:
        return len(re.findall(r"[a-z][A-Z]", piece)) > max(3, len(piece) / 6)
    return has_both_cases or len(piece) >= 2 * MIN_TOKEN


def looks_random(value: str) -> bool:
    pieces = re.findall(rf"[A-Za-z0-9]{{{MIN_TOKEN},}}", value)
    return not re.search(r"\s", value) and any(map(_is_random, pieces))


def looks_like_a_token(value: str) -> bool:
    """Whether it is one word of letters and digits, which no vocabulary would have."""
    if len(value) < MIN_TOKEN or not re.fullmatch(r"[\w.:~+/=@!#$%^&*-]+", value, re.ASCII):
        return False
    is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(is_mixed) or looks_random(value)


def stands_for_one(value: str) -> bool:
    """Whether it is a placeholder, or names the file or the variable that holds the secret."""
    if len(value) > 2 * MAX_NAME:
        return False
    names_a_variable = "_" in value and _VARIABLE.fullmatch(value) and is_secret_name(value)
    return bool(names_a_variable or _STANDS_FOR_ONE.fullmatch(value))


def is_credential(name: str, value: str) -> bool:
    if len(name) > MAX_NAME or not MENTION.search(name.lower()) or stands_for_one(value):
        return False
    words = " ".join(words_in(name))
    if _SURE_NAME.search(words) or (words == "pwd" and "/" not in value):
        return value != name
    if not is_secret_name(name):
        return False
    return looks_like_a_token(value) if _LIKELY_NAME.search(words) else looks_random(value)
