from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from jaxrepro.programs.metadata import read_facts
from jaxrepro.run.output import TAIL_BYTES, Output
from jaxrepro.run.verdict.signature import message_shape
from jaxrepro.run.verdict.stacks import parse_dump
from jaxrepro.system.errors import UsageError
from jaxrepro.system.units import parse_size

names = st.text("abc_", min_size=1, max_size=5)
numbers = st.floats(allow_nan=False, allow_infinity=False)


@given(st.dictionaries(names, numbers), st.sampled_from([0, 5, 600, 40_000]), st.integers(7, 5000))
def test_metrics_do_not_depend_on_how_output_is_chunked(metrics, noise, size):
    lines = (
        f"{'x' * noise}-METRIC no=1\nMETRIC {name}={value!r}\r\n" for name, value in metrics.items()
    )
    data, output = "".join(lines).encode(), Output()
    for start in range(0, len(data), size):
        output.feed(1, data[start : start + size])
        output.feed(2, b"other stream")
    output.finish()
    assert output.metrics == metrics
    assert len(output.tail()) <= TAIL_BYTES


@given(
    st.lists(
        st.lists(
            st.tuples(st.text(min_size=1).filter(lambda t: "\\" not in t), st.integers(1, 999))
        ),
        min_size=1,
    )
)
def test_a_dump_is_read_back_with_the_main_thread_first(threads):
    def escaped(text):  # as faulthandler writes it
        return "".join(c if " " <= c <= "~" else f"\\U{ord(c):08x}" for c in text)

    dump = "".join(
        f"Thread 0x{ident:016x} (most recent call first):\n"
        + "".join(f'  File "{escaped(file)}", line {line} in f\n' for file, line in frames)
        + "\n"
        for ident, frames in reversed(list(enumerate(threads)))
    )
    stacks = list(parse_dump("noise\n" + dump, 0, 0, fatal=False).values())
    assert [[(f["file"], f["line"]) for f in stack["frames"]] for stack in stacks] == threads
    assert stacks[0]["thread"] == "main"


@given(st.integers(0, 2**64), st.integers(0, 10**6), names)
def test_a_messages_shape_is_free_of_addresses_numbers_and_paths(address, number, folder):
    message = f"Check failed at /{folder}/x.cc:{number} on {address:#x} as float32. Try {folder}."
    assert message_shape(message) == "Check failed at PATH:N on N as float32"


@given(st.integers(1, 10**6), st.sampled_from(["M", "m", "MB", " MiB"]))
def test_sizes(count, unit):
    assert parse_size(f"{count}{unit}") == count * 2**20


KEYS = [
    "title",
    "url",
    "standing",
    "tags",
    "env",
    "expect",
    "configs",
    "timeout",
    "memory",
    "needs",
]
VALUES = [
    "1",
    "true",
    '"x"',
    "[]",
    "[1]",
    '["x"]',
    "{}",
    "{ a = 1 }",
    "{ a = [] }",
    "[{}]",
    "[[]]",
    "nan",
]


@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2))
def test_any_metadata_gives_facts_or_a_usage_error(table):
    lines = "".join(f"# {key} = {value}\n" for key, value in table.items())
    try:
        assert read_facts(Path("x.py"), f"# /// script\n# [tool.jaxrepro]\n{lines}# ///\n").configs
    except UsageError as error:
        assert "x.py" in error.cause


def test_a_block_inside_a_string_is_not_metadata():
    source = '"""\n# /// script\n# dependencies = ["nope"]\n# ///\n"""\n'
    assert read_facts(Path("x.py"), source).dependencies == ()
