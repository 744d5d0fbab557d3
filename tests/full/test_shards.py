"""--shard and `jaxrepro merge`."""

import json

import pytest

from conftest import HERE, with_metadata


def test_shards_cover_each_job_once_and_merge_twice_adds_nothing(jaxrepro):
    script = jaxrepro.script(with_metadata("\n".join(f"configs.c{n} = {{}}" for n in range(4)), ""))
    for shard in range(1, 6):
        flags = ("--shard", f"{shard}/5", "--results", f"artifacts/{shard}/results")
        jaxrepro("run", script, *HERE, *flags, status=0)
    for counts in ({"added": 4, "already_there": 0}, {"added": 0, "already_there": 4}):
        assert jaxrepro("merge", "artifacts", "--json", status=0).lines == [counts]
    assert sorted(record["config"] for record in jaxrepro.stored()) == ["c0", "c1", "c2", "c3"]
    resumed = jaxrepro("run", script, *HERE, "--resume", "--json", status=0).lines
    assert [record["reused"] for record in resumed] == [True] * 4


def test_a_line_that_cannot_be_merged_is_reported_and_stays_inside_the_store(jaxrepro):
    record = jaxrepro.run("", "--results", "theirs")
    (file,) = jaxrepro.folder.glob("theirs/runs/*/*.jsonl")
    astray = record | {"id": "x", "machine": record["machine"] | {"id": "../../astray"}}
    file.write_bytes(f"{json.dumps(record)}\r\n{json.dumps(astray)}\r\n".encode("utf-8-sig"))
    assert "1 line(s)" in jaxrepro("merge", "theirs", status=1).stderr
    assert [stored["id"] for stored in jaxrepro.stored()] == [record["id"]]
    assert not (jaxrepro.folder / "astray").exists()


@pytest.mark.parametrize(
    "words", [("merge", "nowhere"), *(("run", "--shard", s) for s in ("0/2", "3/2", "1", "a/b"))]
)
def test_wrong_usage(jaxrepro, words):
    assert "Traceback" not in jaxrepro(*words, status=2).stderr
