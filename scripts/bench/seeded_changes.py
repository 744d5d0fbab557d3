"""How often a change of 1% or more to one result of a real program is found."""

import contextlib
import json
import os
import random
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

from jaxrepro.diagnose.bisect_request import BisectRequest
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.difference import Cause
from jaxrepro.diagnose.symptoms.changed_output import ChangedOutput, find_changed_output
from jaxrepro.diagnose.symptoms.find import find_symptom
from jaxrepro.envs.cache import lease
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.envs.spec import spec_for
from jaxrepro.programs.targets import load_script
from jaxrepro.run.job import Job, Overrides
from jaxrepro.system.errors import UsageError
from scripts.bench.common import ROOT, Figure, scratch, timed

HERE = Path(__file__).parent
GOOD, BAD = (find_release(load_table(), version) for version in ("0.4.30", "0.4.38"))
PACKAGES = ("h5py", "safetensors", "pyarrow", "orbax-checkpoint", "optax", "tqdm")
FORMS = ("hdf5", "safetensors", "parquet", "orbax", "pickle", "sqlite")
WORKLOADS = ("gaussian_process", "molecular_dynamics", "spectral_pde", "lstm_scan")
FACTORS = (1.01, 1.01, 1.03, 1.1, 2)
CHANGES_PER_PROGRAM = 13
Change = tuple[str, str, Any, float]  # text or array, the output, the place in it, the factor


def _results_of(program: Path, form: str, folder: Path) -> set[tuple[Any, ...]]:
    folder.mkdir()
    shutil.copy(program, folder)
    with lease(spec_for(BAD, PACKAGES)) as environment:
        command = environment.python, HERE / "seeding/seeding.py", program.name, form
        timed(*command, cwd=folder, env={"SEEDED": "list"})
        return set(map(tuple, json.loads((folder / "recorded.json").read_text())))


def _changes_for(program: Path, form: str, recordings: Path) -> list[Change]:
    """Spread evenly over its outputs. A result is what three plain runs agree on."""
    if form == "computed":
        return [("array", form, None, factor) for factor in FACTORS[1:4]]
    pick, by_output = random.Random(program.stem), defaultdict(list)
    runs = (_results_of(program, form, recordings / name) for name in "abc")
    for result in sorted(set.intersection(*runs)):
        by_output[result[1]].append(result)
    changes = []
    for output, _ in zip(cycle(by_output), range(CHANGES_PER_PROGRAM)):
        kind, _, place, _ = pick.choice(by_output[output])
        place = place if kind == "text" else (place, pick.choice([None, pick.random()]))
        changes.append((kind, output, place, pick.choice(FACTORS)))
    return changes


def _verdict(sides: Sides, change: Change | None, recordings: Path) -> tuple[str, set[str]]:
    """With what was found, or else what was put down to rounding."""
    bad = sides.bad.with_overrides(
        env={"SEEDED": json.dumps(change), "RECORDINGS": f"{recordings}/*"}
    )
    try:
        found = find_symptom(replace(sides, bad=bad), finders=[find_changed_output])
    except UsageError as failure:
        if "ends in fail" not in failure.cause:
            raise
        return "found", {"by the program's own check"}
    if isinstance(found, ChangedOutput):
        difference = found.difference
        return "found", {f"{difference.where}: {difference.shown}"}
    aside = (each for each in found.seen.set_aside if each.cause is not Cause.CHANCE)
    shown = {f"{each.where}: {each.weighed.bad.numbers.sum()}" for each in aside}
    return "could not tell" if found.doubts else "alike", shown


def _verdicts_for(program: Path, form: str) -> list[tuple[str, str]]:
    """The output and the verdict of each change. The good side's runs serve them all."""
    os.environ["JAXREPRO_TIMING_GROUP"] = program.stem
    with scratch() as recordings, scratch() as folder, contextlib.chdir(folder):
        changes, verdicts = _changes_for(program, form, recordings), []
        for file in (program, HERE / "seeding/seeding.py", ROOT / "timings/_workload.py"):
            shutil.copy(file, folder)
        target = load_script(folder / "seeding.py", "script")
        job = Job(target, None, overrides=Overrides(args=(program.name, form), packages=PACKAGES))
        with scratch() as store:
            request = BisectRequest(target=target, results=store, outputs=True, jobs=1)
            with request.searching(lambda event: None) as driver:
                sides = Sides.of(driver, job.on(GOOD), job.on(BAD))
                verdict, usual = _verdict(sides, None, recordings)
                print(program.stem, "unchanged", verdict.upper(), sorted(usual)[:2], flush=True)
                if verdict == "found":
                    return [("none", "found with no change")]
                for change in changes:
                    verdict, shown = _verdict(sides, change, recordings)
                    verdict = "set aside" if verdict == "alike" and shown - usual else verdict
                    print(program.stem, change, verdict.upper(), list(shown)[:2], flush=True)
                    verdicts.append((change[1].split()[0], verdict))
    return verdicts


def seeded_changes() -> Iterator[Figure]:
    cases = [
        *zip(sorted(HERE.glob("healthy/*.py")), cycle(FORMS)),
        *((ROOT / f"timings/{name}.py", "computed") for name in WORKLOADS),
    ]
    only = os.environ.get("ONLY", "").split()
    cases = [case for case in cases if not only or case[0].stem in only]
    with ProcessPoolExecutor() as pool:
        verdicts = [v for each in pool.map(_verdicts_for, *zip(*cases, strict=True)) for v in each]
    forms, counts = (Counter(column) for column in zip(*verdicts, strict=True))
    yield Figure(
        f"{len(verdicts)} seeded changes, in {dict(forms)}",
        ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()),
        "none alike, 95% found",
        not counts["alike"] and counts["found"] >= 0.95 * len(verdicts),
    )
