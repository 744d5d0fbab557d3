"""Whether a text holds a known error message. The page's messages.js applies the same rule.

A message is known by the words of its first sentence. A text holds it if it has them in order,
with every name from code, and with at most one word in eight wrong, missing or added.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jaxrepro.run.verdict.outcome import DURING_EXIT

WORDS_PER_SLIP, LEAST_WORDS, MOST_WORDS = 8, 3, 24
# These two are also read as JavaScript. The first is what a message gains from the way that it came
# out, and from its arrays' shapes. The second is a word, which is no number or address.
INCIDENTAL = (
    r"\b[A-Z_]{5,}: |Buffer Definition Event: |Error dispatching computation: |, weak_type=True"
    r"|(?<=[\w\]])\[[^\[\]\n]*\]"
)
WORD = r"\b[A-Za-z_]\w*"
_NAME = re.compile(r"\b(?:\w*_\w*|\w*[a-z][A-Z]\w*|[A-Za-z]\w*(?=\())", re.ASCII)
# Under jit it is a tracer that lacks the attribute, and else an array.
_OWNER = re.compile(r"^.*?(?=has no attribute)")


def _bare(text: str) -> str:
    pieces = re.sub(INCIDENTAL, " ", text, flags=re.ASCII).split()
    return " ".join(piece for piece in pieces if "/" not in piece)  # a path differs each time


def words_of(text: str) -> list[str]:
    return [word.lower() for word in re.findall(WORD, _bare(text), re.ASCII)]


def first_sentence(message: str) -> str:
    return re.split(r"\n|\.\s", message.removeprefix(DURING_EXIT).strip(": \n"))[0]


def _fewest_slips(wanted: Sequence[str], words: Sequence[str]) -> int:
    """Give the edit distance from `wanted` to the stretch of `words` that is nearest to it."""
    slips = [0] * (len(words) + 1)
    for count, one in enumerate(wanted, 1):
        before, slips = slips, [count]
        for place, other in enumerate(words):
            slips.append(min(before[place] + (one != other), before[place + 1] + 1, slips[-1] + 1))
    return min(slips)


@dataclass(frozen=True)
class KnownMessage:
    words: tuple[str, ...]
    names: tuple[str, ...]
    slips: int

    @classmethod
    def of(cls, message: str) -> "KnownMessage | None":
        """None if the message says too little to be known by."""
        sentence = _OWNER.sub("", first_sentence(message))
        words = tuple(words_of(sentence)[:MOST_WORDS])
        names = {name.lower() for name in _NAME.findall(_bare(sentence))}.intersection(words)
        if len(words) < LEAST_WORDS:
            return None
        return cls(words, tuple(sorted(names)), len(words) // WORDS_PER_SLIP)

    def is_in(self, text: str) -> bool:
        words = words_of(text)
        return set(self.names) <= set(words) and _fewest_slips(self.words, words) <= self.slips
