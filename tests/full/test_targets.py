"""Modules, notebooks and bug reports as targets."""

import json
import os
import pty
import subprocess

import pytest

from conftest import BIN, HERE, KNOWS_RELEASE
from jaxrepro.programs.bug_report import read_bug_report


def notebook(jaxrepro, *cells, name="study.ipynb", encoding="utf-8"):
    made = [
        {
            "cell_type": "markdown" if text.startswith("# ") else "code",
            "source": text,
            "metadata": {},
        }
        | ({} if text.startswith("# ") else {"outputs": [], "execution_count": None})
        for text in cells
    ]
    text = json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)
    (path := jaxrepro.folder / name).parent.mkdir(exist_ok=True)
    path.write_text(text, encoding, newline="\r\n")
    return name


def test_a_module_runs_from_the_users_folder_and_leaves_it_clean(jaxrepro):
    jaxrepro.script("from . import data\nimport sys\nprint(data.read(sys.argv[1]))", "pkg/train.py")
    jaxrepro.script("def read(name): return open(name).read()", "pkg/data.py")
    jaxrepro.script("seeds: 3", "small.yaml")
    (record,) = jaxrepro(
        "run", "-m", "pkg.train", *HERE, "--json", "--", "small.yaml", status=0
    ).lines
    assert (record["repro"], record["output"]) == ("python -m pkg.train", "seeds: 3\n")
    assert not list(jaxrepro.folder.glob("pkg/__pycache__"))
    assert (
        "bad: error/FileNotFoundError"
        in jaxrepro("check", "-m", "pkg.train", *HERE, "--", "x", status=1).stdout
    )
    assert (
        "No module named pkg.trian" in jaxrepro("check", "-m", "pkg.trian", *HERE, status=2).stderr
    )
    assert "not the name of a module" in jaxrepro("run", "-m", "pkg/train.py", status=2).stderr


def test_a_notebook_runs_its_magics_and_names_the_cell_that_fails(jaxrepro):
    cells = (
        "# A study",
        "%load_ext autoreload\n%autoreload 2\n%matplotlib inline\n%env SIZE=3",
        "%%writefile made.txt\nhello",
        "import asyncio, os\nfound = !cat *.txt\nawait asyncio.sleep(0)\ndisplay(found)",
        "%time size = int(os.environ['SIZE'])",
        "%%time\n\ndef check():\n    assert size == 4, found",
        "\n\ncheck()",
        "print('never')",
    )
    name = notebook(jaxrepro, *cells, name="my work/étude.ipynb", encoding="utf-8-sig")
    jaxrepro.script("there", "my work/other.txt")
    result = jaxrepro("run", name, *HERE, status=1)
    assert "my work/étude.ipynb[cell 6]:4: assert size == 4, found" in result.stdout
    (record,) = jaxrepro.stored()
    assert (record["outcome"], record["message"]) == ("fail", "['hello', 'there']")
    own = [(f["file"][-8:], f["line"]) for f in record["stacks"][0]["frames"] if "source" in f]
    assert own == [("[cell 6]", 4), ("[cell 7]", 3)]
    assert "never" not in record["output"]


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [
        ("%%capture out\n1 / 0", "error"),
        ("%time 1 / 0", "error"),
        ("def broken(:", "error"),
        ("%no_such_magic", "error"),
        ("import threading\nthreading.Event().wait()", "hang"),
    ],
)
def test_no_failure_of_a_cell_is_swallowed(jaxrepro, cell, outcome):
    (record,) = jaxrepro("run", notebook(jaxrepro, cell, "1"), *HERE, "--json", status=1).lines
    assert record["outcome"] == outcome


def test_pip_lines_give_the_release_and_the_packages(jaxrepro):
    cells = "%pip install -q six==1.15.0 'jax[cuda12]==0.4.38'", "import six\nassert six.PY2"
    flags = "--releases", "none", "--no-workarounds", "--json"
    result = jaxrepro("triage", notebook(jaxrepro, *cells), *flags, status=0)
    (found,) = result.lines
    assert (found["run"]["jax"], found["run"]["packages"]["six"]) == ("0.4.38", "1.15.0")
    assert found["line"] == {"file": "study.ipynb", "cell": 2, "line": 2}
    assert "not the cuda12 one of study.ipynb: this machine has no NVIDIA GPU" in result.stderr


REPORT = f"""### Description

It worked with jax 0.4.30.

<details>
```python
{KNOWS_RELEASE}assert JAX == "0.4.30"
```
</details>

```
Traceback (most recent call last):
  File "x.py", line 1, in <module>
```

### System info (python version, jaxlib version, accelerator, etc.)

```
jax:    0.4.38
jaxlib: 0.4.38
```
"""


def test_a_report_runs_on_the_release_that_it_names(jaxrepro):
    (jaxrepro.folder / "issue.md").write_text(REPORT, "utf-8-sig", newline="\r\n")
    result = jaxrepro("run", "issue.md", status=1)
    assert result.stderr.index('8  assert JAX == "0.4.30"') < result.stderr.index("[1/1] 0.4.38")
    assert 'issue.md:8: assert JAX == "0.4.30"' in result.stdout
    jaxrepro("check", "issue.md", "--jax", "0.4.30", status=0)
    jaxrepro.script(REPORT.replace("0.4.38", "0.4.32"), "issue.md")
    assert "Choose one with --jax" in jaxrepro("check", "issue.md", status=2).stderr


def test_a_report_with_two_programs_asks_which(jaxrepro):
    text = "```python\nimport os; x = 1\n```\nand\n```pycon\n>>> assert x == 1\nprinted\n```\n"
    name = jaxrepro.script(text, "two.md")
    assert "Choose one as two.md#1" in jaxrepro("run", name, *HERE, status=2).stderr
    jaxrepro("run", "two.md#1,2", *HERE, status=0)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\n")
    words = [BIN / "jaxrepro", "check", name, *HERE]
    asked = subprocess.run(
        words, stdin=terminal, cwd=jaxrepro.folder, capture_output=True, text=True
    )
    os.close(keyboard), os.close(terminal)
    assert "error/NameError" in asked.stdout


@pytest.mark.parametrize(
    ("info", "release"),
    [
        ("- jax version: v0.4.30", "0.4.30"),
        ("jaxlib==0.4.29, jax==0.4.30, optax 0.2.4.", "0.4.30"),
        ("JAX 0.4.30 and jax 0.5.0.", "0.4.30,0.5.0"),
        ("Ubuntu 22.04, numpyro 0.15.0", None),
    ],
)
def test_the_release_as_people_write_it(tmp_path, info, release):
    (path := tmp_path / "a.md").write_text(f"```py\nprint(1)\n```\n### System info\n{info}")
    assert read_bug_report(path).facts.release == release


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("settings.json", '{"seeds": 3}'),
        ("settings.yaml", "seeds: 3"),
        ("requirements.txt", "jax==1"),
        ("empty", ""),
        ("notebook.py", '{"cells": [], "nbformat": 4}'),
        ("cut.ipynb", '{"cells": ['),
        ("other.ipynb", "[1]"),
        ("empty.ipynb", '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}'),
        ("prose.md", "It hangs."),
    ],
)
def test_any_other_file_is_refused(jaxrepro, name, text):
    assert name in jaxrepro("run", jaxrepro.script(text, name), *HERE, status=2).stderr
    assert not jaxrepro.stored()
