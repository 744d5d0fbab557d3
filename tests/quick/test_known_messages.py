"""The rule for when a text holds a known message."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxrepro.diagnose.known_bugs.messages import KnownMessage

SHORTER = "safe_map() argument 2 is shorter than argument 1"
LIVE = "INTERNAL: RET_CHECK failure (xla/hlo.cc:8) x->IsDead() instruction tanh.1 is live and stays"


@pytest.mark.parametrize(
    ("known", "text", "is_same"),
    [
        (SHORTER, "[rank3]: ValueError: safe_map() argument 4 is shorter than argument 2", True),
        (SHORTER, "ValueError: zip() argument 2 is shorter than argument 1", False),
        (SHORTER, "safe_map() argument 2 is longer than argument 1", False),
        (LIVE, LIVE.replace("tanh.1", "add.77").replace("xla/hlo.cc:8", "/src/b.cc:90"), True),
        (LIVE, LIVE.replace("IsDead", "IsRoot"), False),
        (
            "Called multiply with a float0 array. Do this.",
            "Called multiply with a float0 array",
            True,
        ),
        ("'ArrayImpl' object has no attribute 'accum'", "JitTracer has no attribute accum", True),
        (
            "'ArrayImpl' object has no attribute 'accum'",
            "'ArrayImpl' has no attribute 'cpu'",
            False,
        ),
    ],
)
def test_what_is_the_same_message(known, text, is_same):
    assert KnownMessage.of(known).is_in(text) == is_same


@given(st.text())
def test_a_message_holds_itself_among_other_lines(message):
    known = KnownMessage.of(f"it failed badly {message}")
    assert known is None or known.is_in(f"step 3\nit failed badly {message}\nAborted")


def test_the_same_words_in_another_order_are_another_message():
    words = [
        "the",
        "carry",
        "of",
        "this",
        "loop",
        "must",
        "keep",
        "its",
        "type",
        "at",
        "every",
        "step",
    ]
    known, rng = KnownMessage.of(" ".join(words)), random.Random(0)
    assert not any(known.is_in(" ".join(rng.sample(words, len(words)))) for _ in range(50))
