"""Figures for `jaxrepro triage --good A --bad B`."""

import ast
import os
import re
import shutil
import tomllib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import Target, corpus_files, find_target, load_corpus, load_timings
from scripts.bench.common import (
    BIN,
    ROOT,
    Figure,
    built,
    first_with,
    jaxrepro,
    said_when,
    scratch,
    timed,
    write,
)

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

    def __init__(self, *, keeps_metrics: bool) -> None:
        self._keeps_metrics = keeps_metrics

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.Expr(node.test)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        text, call = ast.unparse(node), node.value
        if text.startswith("np.testing.") and isinstance(call, ast.Call):
            return ast.Expr(call.args[0])
        return ast.Pass() if "METRIC" in text and not self._keeps_metrics else node


def stripped(name: str, *, keeps_costs: bool = False) -> str:
    """Take a reproducer's checks and metadata out, but perhaps for the costs that it states."""
    text = corpus_files()[name].read_text()
    source = ast.unparse(_WithoutChecks(keeps_metrics=keeps_costs).visit(ast.parse(text)))
    if keeps_costs:
        return f"{text[: text.rindex('# ///')]}# ///\n{source}\n"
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
        env={"JAXREPRO_TIMING_GROUP": script.parent.name},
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


def _unchanged(what: str, programs: list[Path]) -> Figure:
    """Two triages run at once, so each is the other's load."""

    def verdict(program: Path, pair: tuple[str, str]) -> str:
        with scratch() as folder:
            found = _triage(Path(shutil.copy(program, folder)), *pair, *NO_SEARCH)
        shown = "seconds", "symptom", "output", "computation", "phase", "ratio", "undone"
        print(program.stem, *pair, *filter(None, map(found.get, shown)), flush=True)
        return str(found["symptom"] or ("alike" if found["alike"] else "could not tell"))

    with ThreadPoolExecutor(2) as pool:
        trials = [pool.submit(verdict, each, pair) for each in programs for pair in HEALTHY_PAIRS]
    counts = Counter(each.result() for each in trials)
    symptoms = len(trials) - counts["alike"] - counts["could not tell"]
    measured = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    return Figure(what, measured, "a symptom in 1 of 100", symptoms <= len(trials) / 100)


def healthy_programs() -> Iterator[Figure]:
    only = os.environ.get("ONLY", "").split()
    programs = [each for each in sorted(HERE.glob("healthy/*.py")) if not only or each.stem in only]
    yield _unchanged("healthy programs under load", programs)


def drawn_labels() -> Iterator[Figure]:
    programs = sorted(HERE.glob("by_chance/*.py")) * int(os.environ.get("TRIALS", 7))
    yield _unchanged("programs that print sets and unseeded labels", programs)


def _with_line(source: str, line: str) -> str:
    """Pasted where its comment says."""
    pasted = f"import jax\n{line}" if "right after" in line else f"import os\n{line}\nimport jax"
    return re.sub(r"(?m)^import jax$", lambda _: pasted, source, count=1)


def _cures_of(target: Target) -> list[bool]:
    """For each cure that is offered, whether the reproducer's own checks pass with it."""
    cost, kept = target.facts.configs[0].costs[0], []
    versions = [release.version for release in load_table().releases]
    control = versions.index(cost.control)
    bad = min(filter(cost.covers, versions), key=lambda each: abs(versions.index(each) - control))
    with scratch() as folder:
        script = write(folder / "program.py", stripped(target.name, keeps_costs=True))
        found = _triage(script, cost.control, bad, "--releases", "none")
        for line in (each for each in found["workarounds"] if not each.startswith("#")):
            script.write_text(_with_line(corpus_files()[target.name].read_text(), line))
            kept.append(jaxrepro("run", script, "--jax", bad).lines[0]["outcome"] == "pass")
    refused = [name for name, result in found["tried"].items() if result == "changes the results"]
    shown = map(found.get, ("seconds", "symptom", "workarounds", "undone"))
    print(target.name, *shown, kept, "refused:", refused, flush=True)
    return kept


def cures_keep_results() -> Iterator[Figure]:
    """Triage sees the corpus's slowdowns and memory faults without their checks."""
    only = os.environ.get("ONLY", "").split()
    costly = [each for each in load_corpus() if each.facts.configs[0].costs]
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(_cures_of, [each for each in costly if not only or each.name in only])
    kept = [each for cures in found for each in cures]
    measured = f"{sum(kept)} of {len(kept)}"
    yield Figure("cures with which the reproducer's checks pass", measured, "all", all(kept))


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
        words = "pendulum.py", "--good", "0.4.30", "--bad", "0.4.38", "--results", "store"
        said = said_when(BIN / "jaxrepro", "triage", *words, cwd=folder)
        alone_s = timed(python, "pendulum.py", cwd=folder).seconds
    print(*(f"{seconds:4.0f} s {line}" for seconds, line in said), sep="")
    symptom_s, cure_s = first_with("A slowdown", said), first_with("What to do", said)
    yield Figure(
        f"the symptom of a {alone_s:.1f} s program", f"{symptom_s:.0f} s", "40 s", symptom_s < 40
    )
    runs = cure_s / alone_s
    what, measured = "its function, release and cure", f"{cure_s:.0f} s, or {runs:.0f} of its runs"
    yield Figure(what, measured, "20 runs", runs <= 20)
    yield Figure("its whole answer", f"{said[-1][0]:.0f} s", "180 s", said[-1][0] < 180)


def hooks() -> Iterator[Figure]:
    run = timed(
        BIN / "pytest",
        "-q",
        "-n2",
        ROOT / "tests/full/test_collectors.py",
        env={"HOOK_RELEASES": "all"},
    )
    yield Figure(
        "the collectors on every release", run.stdout.splitlines()[-1], "all pass", run.status == 0
    )
