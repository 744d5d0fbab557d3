"""The matrix as the plain data that the page draws."""

import pickle
import shlex
import statistics
from collections import Counter
from typing import Any

from packaging.version import Version

from jaxrepro.corpus.source import docstring_of, read_source
from jaxrepro.endings import Outcome
from jaxrepro.history.compare import describe_runs
from jaxrepro.history.costs import measured_cost
from jaxrepro.history.matrix import Cell, Matrix, Row
from jaxrepro.releases.table import ReleaseTable
from jaxrepro.reports.catalogue import describe_target
from jaxrepro.reports.details import record_text
from jaxrepro.runner.record import NO_JAX
from jaxrepro.sweep.judge import Judgement, judge_ending

GRAVEST_FIRST = (
    Outcome.CRASH,
    Outcome.HANG,
    Outcome.FAIL,
    Outcome.ERROR,
    Outcome.PASS,
    Outcome.SKIP,
)
MAX_LISTED_RUNS = 30


def _cell_summary(row: Row, release: str, cell: Cell) -> dict[str, Any]:
    endings, jax = cell.endings(), None if release == NO_JAX else release
    outcomes: list[str] = sorted({outcome for outcome, _ in endings}, key=GRAVEST_FIRST.index)
    excuse = cell.counted()[0].excuse
    may_pass = bool(row.variant or excuse)
    judgements = (judge_ending(row.config, jax, *ending, may_pass=may_pass) for ending in endings)
    text, surprise = describe_runs(cell.counted()), Judgement.SURPRISE in judgements
    if excuse:
        text += f", but {excuse}"
    if measured := measured_cost(row, release):
        text += f", {measured.text}"
        surprise |= measured.shows != measured.cost.covers(jax)
        if measured.shows:
            outcomes = [measured.cost.kind if each == Outcome.PASS else each for each in outcomes]
    return {
        "outcomes": outcomes,
        "text": text,
        "surprise": surprise,
    }


def _series(row: Row) -> list[dict[str, Any]]:
    """One for each metric and machine: [median, least, most, samples] by release."""
    built_in = () if row.is_timing else ("wall_s", "peak_rss_mb")
    machines = sorted({run.machine for cell in row.cells.values() for run in cell.runs})
    found = []
    for metric in (*built_in, *row.metric_names()):
        for machine in machines:
            by_release = {r: cell.samples(metric, machine) for r, cell in row.cells.items()}
            points = {
                release: [statistics.median(samples), min(samples), max(samples), len(samples)]
                for release, samples in by_release.items()
                if samples
            }
            if points:
                found.append({"metric": metric, "machine": machine, "points": points})
    return found


def _command(row: Row) -> str | None:
    if row.target is None or row.variant:
        return None  # each of its runs shows its own
    words = ["jaxrepro", "time" if row.is_timing else "run", row.repro, "--config", row.config_name]
    return shlex.join(words + ["--jax", "all"] * row.target.facts.uses_jax)


def row_details(row: Row) -> dict[str, Any]:
    """Loaded only when the reader opens the row or one of its cells."""
    source = read_source(row.target.path) if row.target and row.target.path else None
    cells = {}
    for release, cell in row.cells.items():
        latest = sorted(cell.runs, key=lambda run: run.started, reverse=True)[:MAX_LISTED_RUNS]
        examples = sorted(
            map(pickle.loads, cell.examples.values()),
            key=lambda r: GRAVEST_FIRST.index(r["outcome"]),
        )
        cells[release] = {
            "total": len(cell.runs),
            "runs": [
                [
                    r.id,
                    r.started,
                    r.machine,
                    r.outcome,
                    r.kind,
                    r.values["wall_s"],
                    r.values["peak_rss_mb"],
                ]
                for r in latest
            ],
            "examples": [record_text(record) for record in examples],
        }
    return {
        "source": source,
        "about": docstring_of(source) if source else "",
        "command": _command(row),
        "series": _series(row),
        "cells": cells,
    }


def front_page(matrix: Matrix, table: ReleaseTable) -> dict[str, Any]:
    rows, dates = (
        matrix.rows,
        {release.version: release.uploaded[:10] for release in table.releases},
    )
    versions = sorted({*dates, *(r for row in rows for r in row.cells)} - {NO_JAX}, key=Version)
    # Two scripts of the user's can share a name.
    twins = Counter((row.repro, row.label) for row in rows)
    return {
        "releases": [{"version": version, "date": dates.get(version, "")} for version in versions],
        "newest": table.releases[-1].version,
        "machines": matrix.machines,
        "runs": sum(len(cell.runs) for row in rows for cell in row.cells.values()),
        "outdated": matrix.outdated,
        "targets": {row.repro: describe_target(row.target) for row in rows if row.target},
        "rows": [
            {
                "repro": row.repro,
                "config": row.label + f" ({row.recipe[:6]})" * (twins[row.repro, row.label] > 1),
                "role": row.config.role,
                "about": row.config.about,
                "tags": row.config.tags,
                "timing": row.is_timing,
                "noJax": bool(row.target and not row.target.facts.uses_jax) or NO_JAX in row.cells,
                "series": _series(row) if row.is_timing else [],
                "cells": {r: _cell_summary(row, r, cell) for r, cell in row.cells.items()},
            }
            for row in rows
        ],
    }
