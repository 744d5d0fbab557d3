"""`jaxrepro new`: from a script or a triage to a reproducer that verifies."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import KNOWS_RELEASE
from jaxrepro.programs.draft import Draft
from jaxrepro.programs.metadata import read_facts
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.track.claims import ranges

RANGE = ("--jax", "0.4.31..0.4.35", "--out", "corpus")
WRONG = f'"""It is wrong on two."""\n{KNOWS_RELEASE}assert JAX not in ("0.4.33", "0.4.34")\n'
TABLE = [f"0.{minor}.0" for minor in range(12)]


def test_a_script_as_windows_saves_it_becomes_a_reproducer_that_verifies(jaxrepro):
    (jaxrepro.folder / "My Bug.py").write_bytes(WRONG.replace("\n", "\r\n").encode("utf-8-sig"))
    url = "https://github.com/jax-ml/jax/issues/1"
    (made,) = jaxrepro("new", "My Bug.py", *RANGE, "--url", url, "--json", status=0).lines
    assert (made["name"], made["title"], made["url"]) == ("my_bug", "It is wrong on two", url)
    assert made["standing"] == "reproduced"
    text = (jaxrepro.folder / "corpus/my_bug.py").read_text()
    assert '# expect = [{ jax = "0.4.33..0.4.34", outcome = "fail" }]\n# ///\n' + WRONG in text
    jaxrepro("verify", "corpus/my_bug.py", status=0)
    assert "exists already" in jaxrepro("new", "My Bug.py", *RANGE, status=2).stderr
    assert (jaxrepro.folder / "corpus/my_bug.py").read_text() == text


def test_a_metric_becomes_a_ratio_against_the_release_before(jaxrepro):
    script = jaxrepro.script(
        KNOWS_RELEASE + "print(f\"METRIC held_mb={900 if JAX == '0.4.33' else 100}\")"
    )
    flags = ("--metric", "held_mb", "--title", "A leak", "--json")
    (made,) = jaxrepro("new", script, *RANGE, *flags, status=0).lines
    assert made["configs"][0]["costs"] == [
        {"jax": "0.4.33", "kind": "memory", "metric": "held_mb", "ratio": 3, "control": "0.4.31"}
    ]


def test_a_triage_brings_its_settings_and_its_cures(jaxrepro):
    crash = "JAX != '0.4.33' or os.getenv('OMP_NUM_THREADS') or os.environ['BAD'] and os.abort()"
    script = jaxrepro.script(f'"""It aborts."""\n{KNOWS_RELEASE}{crash}')
    jaxrepro("triage", script, "--jax", "0.4.33", "--releases", "none", "--env", "BAD=1", status=0)
    (made,) = jaxrepro("new", "triage", *RANGE, "--name", "aborts", "--json", status=0).lines
    case, cure = made["configs"]
    assert [(each["jax"], each["kind"]) for each in case["expect"]] == [("0.4.33", ["SIGABRT"])]
    assert (cure["name"], cure["role"], cure["expect"]) == ("one_blas_thread", "workaround", [])
    assert [r["jax"] for r in jaxrepro.stored() if r["repro"] == "aborts" and "native" in r] == [
        "0.4.33"
    ]
    jaxrepro("verify", "corpus/aborts.py", status=0)


@pytest.mark.parametrize(
    ("source", "flags", "said"),
    [
        ('"""Broken."""\nimport no_such_package', (), "passed nowhere"),
        ('"""Needs a friend."""\nimport friend', (), "stands alone"),
        ("pass", (), "--title"),
        (WRONG, ("--name", "../up"), "cannot be a name"),
        (WRONG, ("--name", "random"), "cannot be a name"),
        (WRONG, ("--name", "pad_corners"), "exists already"),
        (WRONG, ("--url", "javascript:x"), "http"),
    ],
)
def test_what_cannot_be_a_reproducer_leaves_no_file(jaxrepro, source, flags, said):
    jaxrepro.script("", "friend.py")
    result = jaxrepro("new", jaxrepro.script(source), *RANGE, *flags, status=2)
    assert said in result.stderr
    assert not list(jaxrepro.folder.glob("corpus/*"))


@given(st.sets(st.sampled_from(TABLE), min_size=1))
def test_a_written_range_reads_back_as_the_same_releases(chosen):
    parsed = VersionRanges.parse(ranges.ranges_text(chosen, TABLE, TABLE))
    assert {version for version in TABLE if version in parsed} == chosen


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1))
def test_any_title_survives_the_metadata(title):
    draft = Draft("print(1)\n")
    draft.state(title=title, env={"A": "b"})
    assert read_facts("x.py", draft.source).title == title
    assert compile(draft.source, "x.py", "exec").co_names == ("print",)


def test_a_flaky_failure_fills_its_gaps_and_states_its_rate():
    hang, good = ("hang", "deadlock"), ("pass", None)
    runs = [[good], [hang, good], [good, good], [hang, hang, good, good], [good]]
    seen = dict(zip(TABLE, map(Counter, runs), strict=False))
    assert ranges.expectations(seen, TABLE) == [
        {"jax": "0.1.0..0.3.0", "outcome": "hang", "kind": "deadlock", "rate": 0.38}
    ]
    assert ranges.runs_wanted(seen)["0.4.0"] == 10  # 0.625 ** 10 < 0.01
