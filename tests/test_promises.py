"""What a released main offered keeps working, and what it stored opens whole."""

import json
import subprocess
import sys

from conftest import HISTORY, ROOT

# By released commit: the machine whose runs it shipped, and how many there were.
SHIPPED_RUNS = {"cff42e0": ("m48457e7", 7095)}


def test_every_flag_key_and_name_of_each_release_is_still_there(jaxrepro):
    listing = [sys.executable, ROOT / "tests/public_surface.py"]
    env = jaxrepro.env | {"JAXREPRO_RESULTS": str(HISTORY)}  # stored metrics name benchmarks too
    today = subprocess.check_output(listing, cwd=jaxrepro.folder, env=env, text=True)
    for commit in SHIPPED_RUNS:
        released = (ROOT / f"tests/released/{commit}.txt").read_text()
        assert set(released.splitlines()) - set(today.splitlines()) == set()


def test_the_runs_that_a_release_stored_open_unchanged(jaxrepro):
    for machine, count in SHIPPED_RUNS.values():
        files = sorted(HISTORY.glob(f"runs/{machine}/*.jsonl"))
        stored = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        jaxrepro.store(stored)
        shown = jaxrepro("show", "--all", "--json", "--results", jaxrepro.results, status=0)
        assert (len(stored), shown.stderr) == (count, "")
        assert {r["id"]: r for r in shown.lines} == {r["id"]: r for r in stored}
