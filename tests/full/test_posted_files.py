"""The files that people post: their names, and that they hold no data and no secret."""

import json
import signal
import tarfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from conftest import HERE, eventually
from jaxrepro.diagnose.triage.report_name import write_new_report
from jaxrepro.reduce.rewriting.from_variables import with_secrets_moved
from jaxrepro.run.privacy.large_constants import without_large_constants

ELIDED = "dense_resource<__elided__>"


@pytest.mark.parametrize(
    ("line", "large", "mark"),
    [
        ("%c = stablehlo.constant {} : tensor<5xi32>", "dense<[1, 2, 3, 4, 5]>", ELIDED),
        (
            "%c = mhlo.constant {} : tensor<3x2xf32>",
            "dense<[[1., 2.], [3., 4.], [5., 6.]]>",
            ELIDED,
        ),
        ('"stablehlo.constant"() {{value = {} : tensor<200xi8>}}', 'dense<"0x0102">', ELIDED),
        ("%c = s32[2,3] constant({}), metadata={{a, b}}", "{ { 1, 2, 3 },\n{ 4, 5, 6 } }", "{...}"),
        ("%c = c64[3] constant({})", "{(1, 2), (3, 4), (5, 6)}", "{...}"),
    ],
)
def test_a_large_constant_is_left_out(line, large, mark):
    assert without_large_constants(line.format(large)) == line.format(mark)


def test_small_constants_and_attributes_stay():
    module = """
    %0 = stablehlo.constant dense<[13, 15, 26, 6]> : tensor<4xui32>
    %1 = stablehlo.constant dense<1.0> : tensor<900xf32>
    %2 = "stablehlo.reduce_window"(%1) {window_dimensions = dense<[1, 2, 2, 2, 1]> : tensor<5xi64>}
    %c = f32[] constant(0.5), metadata={a, b, c, d, e}
    """
    assert without_large_constants(module) == module


@pytest.mark.parametrize("flags", [(), ("--keep-constants",)])
def test_data_is_in_the_report_and_the_archive_only_on_request(jaxrepro, flags):
    ages, wages = np.arange(612301, 612309, dtype="int32"), np.arange(731001, 731201, dtype="int32")
    np.savez(jaxrepro.folder / "staff.npz", ages=ages, wages=wages)
    script = jaxrepro.script("""
        import jax, jax.numpy as jnp, numpy as np
        ages, wages = np.load("staff.npz").values()
        @jax.jit
        def draw(key):
            at = jax.random.randint(key, (6,), 0, 8)
            return jnp.asarray(ages)[at] % 10 + jnp.asarray(wages)[at] % 10
        print(draw(jax.random.key(0)))
    """)
    sides = "--good", "0.4.38", "--bad", "0.8.2", "--releases", "none", "--no-workarounds"
    jaxrepro("triage", script, *sides, "--archive", *flags, status=0)
    with tarfile.open(jaxrepro.folder / "triage/report.tar.gz") as archive:
        files = {each.name: archive.extractfile(each).read().decode() for each in archive}
    marks = "612305", "731005", wages[:2].tobytes().hex().upper()
    holding = {name.split("/")[0] for name in files if any(m in files[name] for m in marks)}
    assert holding == ({"report.md", "module.mlir", "hlo"} if flags else set())
    assert ("--keep-constants` keeps them" in files["report.md"]) == (not flags)


def test_each_of_many_reports_at_once_gets_its_own_name(tmp_path):
    texts = [f"report {number}" for number in range(40)]
    paths = ThreadPoolExecutor(8).map(lambda text: write_new_report(tmp_path, text), texts)
    assert [path.read_text() for path in list(paths)] == texts


def test_two_triages_at_once_replace_nothing(jaxrepro):
    own = [f"triage/{name}" for name in ("report.json", "report-2.tar.gz", "report-3.py")]
    for name in own:
        jaxrepro.script("mine", name)
    scripts = [jaxrepro.script("1 / 0", name) for name in ("a.py", "b.py")]
    both = [jaxrepro.start("triage", script, *HERE, "--archive", "--json") for script in scripts]
    reports = [json.loads(process.communicate()[0])["report"] for process in both]
    assert sorted(report[-11:] for report in reports) == ["report-4.md", "report-5.md"]
    assert [(jaxrepro.folder / name).read_text() for name in own] == ["mine"] * 3


def test_a_triage_that_fails_leaves_no_file(jaxrepro):
    jaxrepro("triage", jaxrepro.script("1 / 0"), *HERE, "--releases", "nonsense", status=2)
    assert list(jaxrepro.folder.glob("triage/*")) == []


@pytest.mark.parametrize(
    "value", ["'Zq7'", "'a Zq7 b Zq7'", "b'Zq7!'", "'Z' + 'q7'", "f'{1 + 1:>3} Zq7'", "{'Zq7': 1}"]
)
def test_a_secret_that_is_read_from_a_variable_gives_the_same_value(value, monkeypatch):
    def find(text):
        return [(at, at + 3) for at in range(len(text)) if text.startswith("Zq7", at)]

    source = f'"""Zq7"""\nfrom __future__ import annotations\nx = {value}'
    text, variables = with_secrets_moved(source, find, "<hidden>")
    assert "Zq7" not in text and variables == {"SECRET_1": "Zq7"}
    monkeypatch.setenv("SECRET_1", "Zq7")
    exec(text, after := {})
    assert after["x"] == eval(value)


NEEDS_ITS_SECRETS = """
import os, sys
password = "Zq1" + "planted"
given = [password, sys.argv[2], os.environ["DATABASE"], os.environ["MY_TOKEN"]]
"""
SECRETS = "--env", "DATABASE=db://al:Zq3planted@here", "--env", "MY_TOKEN=Zq4planted"
SECRETS += "--", "--token", "Zq2planted"


def test_a_reduction_that_is_stopped_leaves_no_secret(jaxrepro):
    script = jaxrepro.script(NEEDS_ITS_SECRETS + "import time\ntime.sleep(0.5)\n1 / 0")
    process, small = jaxrepro.start("reduce", script, *HERE, *SECRETS), jaxrepro.folder / "small.py"
    first = eventually(lambda: small.exists() and small.read_text())
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert '["--token", os.getenv("SECRET_' in first
    assert "Zq" not in first + small.read_text()


def test_a_finished_reduction_holds_no_secret(jaxrepro):
    script = jaxrepro.script(NEEDS_ITS_SECRETS + "raise ValueError(password)")
    flags = *HERE, "--json", "--results", jaxrepro.results
    (answer,) = jaxrepro("reduce", script, *flags, *SECRETS, status=0).lines
    assert "Zq" not in (jaxrepro.folder / "small.py").read_text() + json.dumps(jaxrepro.stored())
    assert answer["finished"] and answer["lines"] <= 2 and "ValueError" in answer["signature"]


def test_a_bug_that_needs_the_real_secret_is_still_reduced(jaxrepro):
    script = jaxrepro.script('password = "Zq1planted"\nprint(1)\nint(password[2]) / 0')
    (answer,) = jaxrepro("reduce", script, *HERE, "--json", status=0).lines
    assert "ZeroDivisionError" in answer["signature"]
    assert "Zq" not in (jaxrepro.folder / "small.py").read_text()
