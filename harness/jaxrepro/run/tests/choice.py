"""Which tests of a pytest command run."""

import zlib
from dataclasses import dataclass

_MARK = " #"


@dataclass(frozen=True)
class Choice:
    only: tuple[str, ...] = ()  # with none, all that the command names
    goes_on: bool = False  # with the remaining tests, after a crash or a hang
    past_failures: bool = False  # whatever -x says, and though a file cannot be imported
    done: tuple[str, ...] = ()  # in an earlier process of the same run

    def for_the_plugin(self) -> dict[str, object]:
        only = list(map(_by_its_mark, self.only))
        return {"only": only, "done": self.done, "past_failures": self.past_failures}


def shareable_id(real: str, scrubbed: str) -> str:
    """Give an id that lost a secret or a path a mark, by which the test can still be chosen."""
    if real == scrubbed:
        return real
    return f"{scrubbed}{_MARK}{zlib.crc32(real.encode(errors='replace')) % 2**16:04x}"


def _by_its_mark(name: str) -> str:
    _, has_one, mark = name.rpartition(_MARK)
    is_a_mark = has_one and len(mark) == 4 and mark.isalnum()
    return f"{name.partition('::')[0]}::#{mark}" if is_a_mark else name
