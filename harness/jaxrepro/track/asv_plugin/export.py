"""Write asv's result files from the store. They are a view of it, so nothing is run."""

import io
import json
import os
from datetime import datetime
from pathlib import Path
from typing import Any

from asv.benchmarks import Benchmarks
from asv.machine import Machine as AsvMachine
from asv.results import Results
from asv.runner import BenchmarkResult
from asv_runner.discovery import list_benchmarks

from jaxrepro.envs.releases.table import PINNED_PYTHON
from jaxrepro.system.hashing import digest
from jaxrepro.system.locks import lock
from jaxrepro.system.machine import Machine, processor_text
from jaxrepro.track.asv_plugin.environment import NAME
from jaxrepro.track.asv_plugin.repo import ReleaseRepo, commit_of
from jaxrepro.track.asv_plugin.series import Tracked, Value, all_tracked, history

_STAMPS = "exported.txt"  # not .json: asv would read it as a result


def asv_machine(machine: Machine) -> Any:
    described = AsvMachine()
    described.__dict__.update(
        machine=machine["id"],
        # Without its version: asv would start a new line at each kernel update.
        os=machine["os"].split()[0],
        arch=machine["arch"],
        cpu=processor_text(machine),
        num_cpu=str(machine["cores"]),
        ram=f"{machine['memory_gb']}GB",
    )
    return described


def add_value(results: Any, each: Tracked, release: str, value: Value, machine: str | None) -> None:
    measured = [True, value["samples"], 1] if isinstance(value, dict) else [value, None, None]
    started = max(run.started for run in each.cell(release).counted(machine))
    results.add_result(
        {"name": each.name, "version": each.row.recipe, "params": []},
        BenchmarkResult(*([part] for part in measured), 0, "", None),
        started_at=datetime.fromisoformat(started),
        record_samples=True,
    )


def _write(conf: Any, machine: Machine, release: str, date: int, series: list[Tracked]) -> None:
    params = {**asv_machine(machine).__dict__, "python": PINNED_PYTHON}
    results = Results(params, {}, commit_of(release), date, PINNED_PYTHON, NAME, {})
    results.load_data(conf.results_dir)  # keeps those of benchmarks that someone wrote by hand
    for name in (results.get_all_result_keys() & all_tracked().keys()) - {s.name for s in series}:
        results.remove_result(name)
    for each in series:
        add_value(results, each, release, each.value(release, machine["id"]), machine["id"])
    results.save(conf.results_dir)


def _discover(conf: Any) -> None:
    listing = io.StringIO()
    list_benchmarks(os.path.abspath(conf.benchmark_dir), listing)
    Benchmarks(conf, json.loads(listing.getvalue())).save()


def export(conf: Any) -> None:
    """Rewrites only the files whose runs have changed."""
    folder, repo, matrix = Path(conf.results_dir), ReleaseRepo(), history()
    with lock(folder / "export.lock"):
        _discover(conf)
        stamps = folder / _STAMPS
        exported, current = set(stamps.read_text().split() if stamps.exists() else ()), set()
        wanted_files = set()
        for machine_id, machine in matrix.machines.items():
            asv_machine(machine).save(conf.results_dir)
            ran_on = {
                r for row in matrix.rows for r, c in row.cells.items() if c.counted(machine_id)
            }
            for release in ran_on & repo.get_tags().keys():
                counts = {
                    n: len(s.cell(release).counted(machine_id)) for n, s in all_tracked().items()
                }
                series = [all_tracked()[name] for name, count in counts.items() if count]
                last_runs = [(s.row.recipe, s.cell(release).runs[-1].id) for s in series]
                stamp = digest(machine_id, release, counts, last_runs)
                file = folder / machine_id / f"{commit_of(release)[:8]}-{NAME}.json"
                if series and (stamp not in exported or not file.exists()):
                    _write(conf, machine, release, repo.get_date(release), series)
                current.add(stamp)
                wanted_files.add(file)
        # A store that was swapped or emptied must not leave its values behind.
        for stale in set(folder.glob(f"*/*-{NAME}.json")) - wanted_files:
            stale.unlink()
        stamps.write_text("\n".join(sorted(current)))
