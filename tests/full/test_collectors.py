"""The collectors of a comparison fit the releases, and change no result.

Each run of the tests takes a few releases. `make bench ARGS=hooks` takes them all.
"""

import os
import shutil

import pytest

from conftest import ROOT
from jaxrepro.diagnose.comparing.sides import UNOBSERVED
from jaxrepro.diagnose.differences.computations import computations_of
from jaxrepro.diagnose.differences.costs import Part
from jaxrepro.diagnose.differences.sources import sources_of
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import load_script
from jaxrepro.run.job import Job
from jaxrepro.run.run_job import run_job

RELEASES = select(load_table(), os.environ.get("HOOK_RELEASES", "0.4.30,0.8.2,latest"))
STEP_LINE = 22


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.version)
def test_the_collectors_fit(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = load_script(
        tmp_path / shutil.copy(ROOT / "tests/observed_program.py", "p.py"), "script"
    )
    job = Job(script, release).observed_by(*UNOBSERVED)
    plain = run_job(job)
    watched = run_job(job.observed_by("call_times", "line_times", "computations", "printing_lines"))
    nudged = run_job(job.observed_by("nudged_rounding", "skewed_clock", JAXREPRO_NUDGE="1"))
    for run in (plain, watched, nudged):
        assert (run["outcome"], run.get("unseen")) == ("pass", None), run["output"]

    lines, watched_lines, nudged_lines = (
        [line.text for line in sources_of(r).lines("stdout")] for r in (plain, watched, nudged)
    )
    assert watched_lines[:-1] == lines[:-1]
    assert [a == b for a, b in zip(lines, nudged_lines, strict=True)] == [False, *[True] * 6, False]

    assert "--xla_force_host_platform_device_count=2" in plain["own_settings"]
    assert Part("compile", "step").count_in(plain) == 1
    assert {"import", "trace", "compile", "other"} == {cost["phase"] for cost in plain["costs"]}
    assert Part("run", "step").count_in(watched) == 5
    calls = [call for call in computations_of(watched).calls if call.name == "step"]
    assert [call.visit for call in calls] == [((("p.py", STEP_LINE),), n) for n in (0, 1, 2, 4)]
    assert "stablehlo.tanh" in calls[-1].module_text()
    assert str(calls[-1].values(calls[-1].outputs)[0].numbers.tolist()) in lines[0]
