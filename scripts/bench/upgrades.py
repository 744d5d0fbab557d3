"""Figures for `jaxrepro triage --good A --bad B`."""

import ast
import os
import shutil
import subprocess
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxrepro.corpus.targets import corpus_files, find_target, load_timings
from jaxrepro.releases.table import load_table
from scripts.bench.common import BIN, ROOT, Figure, built, jaxrepro, load, scratch, timed, write

HERE = Path(__file__).parent
HEALTHY_PAIRS = (("0.4.30", "0.4.38"), ("0.6.2", "0.8.2"), ("0.8.2", "0.12.1"))
NO_SEARCH = ("--releases", "none", "--no-workarounds")
# On two cores it takes about five seconds on 0.4.38, and two on 0.4.30.
PENDULUM = """
    import logging, time
    import jax, jax.numpy as jnp, numpy as np

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    def swing(state, push):
        angle, speed = state
        speed += 1e-3 * (push - jnp.sin(angle) - 0.2 * speed)
        return (angle + 1e-3 * speed, speed), None

    @jax.jit
    def settle(angles, pushes):
        return jax.lax.scan(swing, (angles, jnp.zeros_like(angles)), pushes)[0][0]

    for torque in np.linspace(0.1, 0.6, 6):
        began = time.time()
        angles = settle(jnp.linspace(0, 1, 4), jnp.full(5_500_000, torque, jnp.float32))
        logging.info("torque %.1f: %.3f, in %.2f s", torque, angles.mean(), time.time() - began)
        np.save("angles.npy", angles)
"""


class _WithoutChecks(ast.NodeTransformer):
    """What a check computed is still computed, but nothing looks at it."""

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.Expr(node.test)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        text, call = ast.unparse(node), node.value
        if text.startswith("np.testing.") and isinstance(call, ast.Call):
            return ast.Expr(call.args[0])
        return ast.Pass() if "METRIC" in text else node


def stripped(name: str) -> str:
    source = ast.unparse(_WithoutChecks().visit(ast.parse(corpus_files()[name].read_text())))
    needs = list(find_target(name).facts.dependencies)
    return f"# /// script\n# dependencies = {needs}\n# ///\n{source}\n"


def _triage(script: Path, good: str, bad: str, *flags: str) -> dict[str, Any]:
    ends = "--good", good, "--bad", bad
    run = timed(
        BIN / "jaxrepro",
        "triage",
        script.name,
        *ends,
        *flags,
        "--json",
        "--results",
        "store",
        cwd=script.parent,
    )
    return run.lines[0] | {"seconds": round(run.seconds)}


def _is_right(found: dict[str, Any], label: dict[str, Any], source: str) -> bool:
    if "phase" in label:
        is_the_phase = (found["symptom"], found["phase"]) == ("slowdown", label["phase"])
        return is_the_phase and found["function"] in label["functions"]
    line = source.splitlines()[found["line"]["line"] - 1] if found["line"] else ""
    return found["symptom"] == "output" and label["line"] in line


def stripped_corpus() -> Iterator[Figure]:
    labels, right, sides = tomllib.loads((HERE / "stripped.toml").read_text()), [], []
    for name in os.environ.get("ONLY", "").split() or labels:
        label, source = labels[name], stripped(name)
        with scratch() as folder:
            found = _triage(
                write(folder / "program.py", source), label["good"], label["bad"], *NO_SEARCH
            )
        right.append(_is_right(found, label, source))
        if "side" in label and (found["blame"] or label.get("replay", True)):
            sides.append("undecided" if not found["blame"] else found["blame"] == label["side"])
        shown = (
            "seconds",
            "symptom",
            "line",
            "phase",
            "function",
            "ratio",
            "right",
            "blame",
            "replay",
            "notes",
        )
        print(name, right[-1], *(found[key] for key in shown), flush=True)
    what = "stripped wrong results and slowdowns with the right symptom and place"
    yield Figure(what, f"{sum(right)} of {len(right)}", "90%", sum(right) >= 0.9 * len(right))
    correct, wrong = sides.count(True), sides.count(False)
    measured = f"{correct} right and {wrong} wrong of {len(sides)}"
    yield Figure(
        "jax or XLA, where replay is possible",
        measured,
        "90%, none wrong",
        correct >= 0.9 * len(sides) and not wrong,
    )


def healthy_programs() -> Iterator[Figure]:
    def verdict(program: Path, pair: tuple[str, str]) -> str:
        with scratch() as folder:
            found = _triage(Path(shutil.copy(program, folder)), *pair, *NO_SEARCH)
        shown = (
            "seconds",
            "symptom",
            "output",
            "computation",
            "phase",
            "function",
            "ratio",
            "notes",
        )
        print(program.stem, *pair, *filter(None, map(found.get, shown)), flush=True)
        return str(found["symptom"] or ("alike" if found["alike"] else "undecided"))

    only = os.environ.get("ONLY", "").split()
    programs = [each for each in sorted(HERE.glob("healthy/*.py")) if not only or each.stem in only]
    with load(0.5):
        verdicts = [verdict(program, pair) for program in programs for pair in HEALTHY_PAIRS]
    counts = ", ".join(f"{verdicts.count(each)} {each}" for each in sorted(set(verdicts)))
    yield Figure(
        "healthy programs under load", counts, "no symptom", set(verdicts) <= {"alike", "undecided"}
    )


def workload_outputs() -> Iterator[Figure]:
    """Each workload's computed values, on the oldest release that runs it and on the newest."""
    versions, differing = [release.version for release in load_table().releases], []
    workloads = [each for each in load_timings() if "workload" in each.facts.configs[0].tags]
    only = os.environ.get("ONLY", "").split()
    for workload in (workloads := [each for each in workloads if not only or each.name in only]):
        oldest = next(filter(workload.facts.configs[0].applies_to, versions))
        sides = ("--jax", f"{oldest},{versions[-1]}")
        (found,) = jaxrepro("bisect", workload.name, "--outputs", "--no-blame", *sides).lines
        print(workload.name, found["status"], found["summary"], found["output"], flush=True)
        differing += [workload.name] * (found["status"] != "no_change")
    measured = f"{len(workloads) - len(differing)} of {len(workloads)} alike {differing or ''}"
    yield Figure("The workloads' outputs", measured.strip(), "all alike", not differing)


def whole_answer() -> Iterator[Figure]:
    python = built("all")["0.4.38"]
    with scratch() as folder:
        write(folder / "pendulum.py", PENDULUM)
        command = [
            str(BIN / "jaxrepro"),
            "triage",
            "pendulum.py",
            "--good",
            "0.4.30",
            "--bad",
            "0.4.38",
            "--results",
            "store",
        ]
        began, said = time.perf_counter(), []
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            for line in process.stdout or ():
                said.append((time.perf_counter() - began, line))
                print(f"{said[-1][0]:4.0f} s {line}", end="", flush=True)
        alone_s = timed(python, "pendulum.py", cwd=folder).seconds
    symptom_s = next((seconds for seconds, line in said if "A slowdown" in line), float("inf"))
    yield Figure(
        f"the symptom of a {alone_s:.1f} s program", f"{symptom_s:.0f} s", "40 s", symptom_s < 40
    )
    yield Figure("its whole answer", f"{said[-1][0]:.0f} s", "180 s", said[-1][0] < 180)


def hooks() -> Iterator[Figure]:
    run = timed(
        BIN / "pytest", "-q", "-n2", ROOT / "tests/test_collectors.py", env={"HOOK_RELEASES": "all"}
    )
    yield Figure(
        "the collectors on every release", run.stdout.splitlines()[-1], "all pass", run.status == 0
    )
