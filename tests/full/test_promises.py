"""What a released main offered keeps working, and what it stored opens whole."""

import json
import subprocess
import sys

from conftest import HISTORY, ROOT

RELEASES = "cff42e0", "7ec542d"
# The machines whose runs those shipped, and how many there were.
SHIPPED_RUNS = {"m48457e7": 7095, "m42388da": 4987, "m43955db": 1050, "m76657af": 105}


def test_every_flag_key_and_name_of_each_release_is_still_there(jaxrepro):
    listing = [sys.executable, ROOT / "tests/public_surface.py"]
    env = jaxrepro.env | {"JAXREPRO_RESULTS": str(HISTORY)}  # stored metrics name benchmarks too
    today = subprocess.check_output(listing, cwd=jaxrepro.folder, env=env, text=True)
    for commit in RELEASES:
        released = (ROOT / f"tests/released/{commit}.txt").read_text()
        assert set(released.splitlines()) - set(today.splitlines()) == set()


def test_the_runs_that_a_release_stored_open_unchanged(jaxrepro):
    files = [file for machine in SHIPPED_RUNS for file in HISTORY.glob(f"runs/{machine}/*.jsonl")]
    stored = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    jaxrepro.store(stored)
    shown = jaxrepro("show", "--all", "--json", "--results", jaxrepro.results, status=0)
    assert (len(stored), shown.stderr) == (sum(SHIPPED_RUNS.values()), "")
    assert {r["id"]: r for r in shown.lines} == {r["id"]: r for r in stored}
