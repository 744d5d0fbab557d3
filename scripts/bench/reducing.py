"""Figures for `reduce`, on the programs in tests/long_programs. PROGRAMS=a,b takes some of them."""

import os
import re
import shlex
import shutil
import statistics
import time
import tokenize
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from jaxrepro.corpus.metadata import read_facts
from jaxrepro.corpus.source import split_off_block
from jaxrepro.environments.cache import lease
from jaxrepro.environments.spec import spec_for
from jaxrepro.machine import usable_cores
from scripts.bench.common import BIN, ROOT, Figure, built, scratch, timed, write


class Case(NamedTuple):
    folder: str
    target: str
    bad: str
    good: str | None
    symptom: str
    args: str = ""


CASES = {
    "circuit": Case(".", "circuit.py", "0.4.38", "0.4.28", "crash"),
    "quantize": Case(".", "quantize.py", "0.4.18", "0.4.30", "crash"),
    "markov": Case(".", "markov.py", "0.4.38", "0.4.31", "hang"),
    "spikes": Case("spikes", "-m decoder", "0.4.38", None, "hang", "settings.json"),
    "rainfall": Case("rainfall", "modes.py --timeout 8", "0.4.38", None, "hang", "stations.csv"),
    "refine": Case(".", "refine.py", "0.5.3", "0.6.1", "error"),
    "smoothing": Case("smoothing", "check_plate.py", "0.4.38", "0.4.35", "fail"),
    "timetable": Case(".", "timetable.py", "0.5.3", "0.5.2", "output"),
    "drawdown": Case(".", "drawdown.py", "0.4.33", "0.4.31", "slowdown"),
    "survey": Case(".", "survey.py", "0.5.1", "0.4.38", "memory"),
}


MAX_TIME_S = 360
RIVAL = "shrinkray==26.4.14.0"  # later ones download a language model
_NOT_TOKENS = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


def _tokens(script: Path) -> int:
    with tokenize.open(script) as file:
        return sum(each.type not in _NOT_TOKENS for each in tokenize.generate_tokens(file.readline))


def _reduced(case: Case, folder: Path, out: Path, whole: Path) -> dict[str, Any]:
    """Keeps in `whole` the first script that it writes: all the program, and a check if needed."""
    built(",".join(filter(None, (case.bad, case.good))))
    sides = ["--jax", case.bad, *(["--good", case.good] if case.good else [])]
    words = [
        *case.target.split(),
        *sides,
        "--out",
        out,
        "--json",
        "--max-time",
        MAX_TIME_S,
        "--",
        *case.args.split(),
    ]
    with ThreadPoolExecutor(1) as apart:
        run = apart.submit(timed, BIN / "jaxrepro", "reduce", *words, cwd=folder)
        while not (run.done() or out.exists()):
            time.sleep(0.01)
        if out.exists():
            shutil.copyfile(out, whole)
    answer = run.result().lines[0]
    return answer | {"is_same": not run.result().status and answer["symptom"] == case.symptom}


def _by_the_rival(case: Case, folder: Path, whole: Path, answer: dict[str, Any]) -> Path:
    """It starts from the one file, and need keep only the sort of failure."""
    packages = [f"--with={name}" for name in read_facts(whole, whole.read_text()).dependencies]
    whole.write_text(split_off_block(whole.read_text())[1])
    limit = case.target.partition("--timeout ")[2] or "60"
    check = shlex.join([str(BIN / "jaxrepro"), "check", *packages, "--timeout", limit])
    sort = re.split(r"[ :]", answer["signature"])[0]
    steps = [
        f'script="$(realpath "$1")" && cd {shlex.quote(str(folder))}',
        f'{check} "$script" --jax {case.bad} --signature {sort} --invert',
        *([f'{check} "$script" --jax {case.good}'] if case.good else []),
    ]
    test = write(whole.with_suffix(".sh"), f"#!/bin/sh\n{' && '.join(steps)}\n")
    test.chmod(0o755)
    with lease(spec_for(None, [RIVAL], ">=3.12")) as environment:
        flags = "--ui=basic", f"--parallelism={usable_cores()}", "--timeout=120"
        rival = environment.python, "-m", "shrinkray", *flags, "--formatter=none", test, whole
        ran = timed(
            "timeout", "--kill-after=5", "-sINT", answer["seconds"], *rival, cwd=whole.parent
        )
    assert ran.status == 0 or ran.seconds >= answer["seconds"], "shrinkray refused the program"
    return whole


def ten_programs() -> Iterator[Figure]:
    names = os.environ.get("PROGRAMS", ",".join(CASES)).split(",")
    same, fewer = [], 0
    with scratch() as top:
        programs = Path(shutil.copytree(ROOT / "tests/long_programs", top / "programs"))
        for name in names:
            case, out, whole = CASES[name], top / f"small_{name}.py", top / f"whole_{name}.py"
            answer = _reduced(case, programs / case.folder, out, whole)
            facts = {key: answer[key] for key in ("lines_before", "lines", "runs", "seconds")}
            if answer["is_same"]:
                same.append(answer)
                facts["tokens_before"], facts["tokens"] = _tokens(whole), _tokens(out)
                facts["rivals"] = _tokens(
                    _by_the_rival(case, programs / case.folder, whole, answer)
                )
                fewer += facts["tokens"] < facts["rivals"]
            print(name, facts, answer["signature"], *answer["notes"], flush=True)
    lines, seconds = (
        statistics.median(a[key] for a in same or [{key: 0}]) for key in ("lines", "seconds")
    )
    yield Figure(
        "programs reduced with their bug",
        f"{len(same)} of {len(names)}; medians {lines} lines and {seconds:.0f} s",
        "all; 25 lines and 300 s",
        len(same) == len(names) and lines <= 25 and seconds <= 300,
    )
    yield Figure(
        "fewer tokens than shrinkray in the same time",
        f"{fewer} of {len(names)}",
        "all but one",
        fewer >= len(names) - 1,
    )
