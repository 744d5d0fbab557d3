"""Take the sittings that the history lacks: each release beside the reference, then the steps."""

from collections.abc import Sequence

from jaxrepro import paths
from jaxrepro.endings import Outcome
from jaxrepro.errors import CannotRun
from jaxrepro.history.load import load_matrix
from jaxrepro.history.matrix import Cell, Row
from jaxrepro.history.sittings import REFERENCE
from jaxrepro.history.steps import MAX_SITTINGS, steps_in
from jaxrepro.machine import available_memory
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import load_table
from jaxrepro.reports.progress import RunLog
from jaxrepro.runner.job import Job
from jaxrepro.search.driver import Driver
from jaxrepro.store.files import Store
from jaxrepro.sweep.pool import Pool
from jaxrepro.units import GIB

MAX_SEATS = 13
HISTORY = Store(paths.reference_results_dir()).history


def workloads(names: Sequence[str] = ()) -> list[Row]:
    rows = (row for row in load_matrix(HISTORY).rows if row.is_workload and not row.variant)
    return [
        row for row in rows if row.config_name == "default" and row.repro in (names or [row.repro])
    ]


def _seats() -> int:
    return max(2, min(MAX_SEATS, available_memory() // GIB))


def _sit(row: Row, releases: Sequence[str]) -> None:
    """It is stored only once it is whole, so that every run has its partners."""
    assert row.target
    table, log = load_table(), RunLog()
    jobs = [Job(row.target, find_release(table, name), row.config, alone=True) for name in releases]
    for (result,) in Driver(Pool(None), log, tolerated=(CannotRun,)).repeat(jobs):
        if isinstance(result, dict):
            HISTORY.append(result)
        else:
            print(result)


def _has_met_the_reference(row: Row, release: str) -> bool:
    """`watch` stores a release beside the one before it, which does not count."""
    own, its = (row.cells.get(name, Cell()).runs for name in (release, REFERENCE))
    sittings = {run.sitting for run in its if run.sitting}
    return any(run.sitting in sittings or run.outcome == Outcome.SKIP for run in own)


def sweep(releases: Sequence[str], names: Sequence[str]) -> None:
    """Releases in groups, so that a small cache builds each environment once."""
    others, size = [name for name in releases if name != REFERENCE], _seats() - 1
    for start in range(0, len(others), size):
        for row in workloads(names):
            group = others[start : start + size]
            if missing := [name for name in group if not _has_met_the_reference(row, name)]:
                _sit(row, [*missing, REFERENCE])


def confirm_steps(names: Sequence[str]) -> None:
    for _ in range(MAX_SITTINGS):
        for row in workloads(names):
            sitting: dict[str, None] = {}
            for ends in sorted({(s.old, s.new) for s in steps_in(row) if s.wants_a_sitting}):
                if len({*sitting, *ends}) > _seats():
                    _sit(row, list(sitting))
                    sitting = {}
                sitting |= dict.fromkeys(ends)
            if sitting:
                _sit(row, list(sitting))
