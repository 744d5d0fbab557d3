"""Figures for `reduce`, on the programs in tests/long_programs. PROGRAMS=a,b takes some of them."""

import os
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from scripts.bench.common import BIN, ROOT, Figure, built, scratch, timed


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


def _reduced(case: Case, folder: Path, out: Path) -> dict[str, Any]:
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
    run = timed(BIN / "jaxrepro", "reduce", *words, cwd=folder)
    answer = run.lines[0]
    return answer | {"is_same": not run.status and answer["symptom"] == case.symptom}


def ten_programs() -> Iterator[Figure]:
    names = os.environ.get("PROGRAMS", ",".join(CASES)).split(",")
    same = []
    with scratch() as top:
        programs = Path(shutil.copytree(ROOT / "tests/long_programs", top / "programs"))
        for name in names:
            case, out = CASES[name], top / f"small_{name}.py"
            answer = _reduced(case, programs / case.folder, out)
            facts = {key: answer[key] for key in ("lines_before", "lines", "runs", "seconds")}
            if answer["is_same"]:
                same.append(answer)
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
