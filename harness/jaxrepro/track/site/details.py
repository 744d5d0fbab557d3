"""All that a subject's own page shows."""

import pickle
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxrepro.run.details import native_lines, record_text, stack_lines
from jaxrepro.run.record import Record, describe
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.matrix import Cell, Row
from jaxrepro.track.site.cells import GRAVEST_FIRST
from jaxrepro.track.site.plots import measurements_of
from jaxrepro.track.site.subjects import Subject
from jaxrepro.track.site.words import limits_of, line_to_paste

MAX_LISTED_RUNS = 30


def _examples(cell: Cell) -> list[Record]:
    records = map(pickle.loads, cell.examples.values())
    return sorted(records, key=lambda record: GRAVEST_FIRST.index(record["outcome"]))


def failures_of(subject: Subject, versions: Sequence[str]) -> list[Record]:
    """Give an example of each way in which it failed. Its cases come first, and new releases."""
    order = {version: place for place, version in enumerate(versions)}
    return [
        record
        for row in sorted(subject.rows, key=lambda row: row.config.role != "case")
        for release in sorted(row.cells, key=lambda release: -order.get(release, 0))
        for record in _examples(row.cells[release])
        if record["signature"]
    ]


def _runs_in(cell: Cell) -> dict[str, Any]:
    latest = sorted(cell.runs, key=lambda run: run.started, reverse=True)[:MAX_LISTED_RUNS]
    return {
        "total": len(cell.runs),
        "runs": [
            [
                run.id,
                run.started[:16].replace("T", " "),
                run.machine,
                f"{run.outcome} ({run.kind})" if run.kind else run.outcome,
                f"{run.values['wall_s']:.2f} s",
                f"{run.values['peak_rss_mb']:.0f} MB",
            ]
            for run in latest
        ],
        "examples": list(map(record_text, _examples(cell))),
    }


def _bad_and_good(row: Row, versions: Sequence[str]) -> tuple[str | None, str | None]:
    """The newest bad release, and the nearest good one. A cost has its own control."""
    config = row.config
    usable = [version for version in versions if config.applies_to(version)]
    if not (bad := next(filter(config.is_bad_on, usable[::-1]), None)):
        return None, usable[-1] if usable else None
    passed = (v for v in usable if ("pass", None) in row.cells.get(v, Cell()).endings())
    goods = [version for version in passed if not config.is_bad_on(version)]
    nearest = min(goods, key=lambda v: abs(usable.index(v) - usable.index(bad)), default=None)
    return bad, next((cost.control for cost in config.costs_on(bad)), nearest)


def _repeat(subject: Subject, versions: Sequence[str]) -> dict[str, str] | None:
    cases = [
        row for row in subject.rows if row.target and row.config.role == "case" and not row.variant
    ]
    if not cases:
        return None  # each run shows its own command
    row = next((row for row in cases if row.config.expect or row.config.costs), cases[0])
    words = [
        "jaxrepro",
        "time" if row.is_timing or row.config.costs else "run",
        row.repro,
        "--config",
        row.config_name,
    ]
    if not subject.facts.uses_jax:
        return {"command": shlex.join(words), "about": "It needs no jax."}
    bad, good = _bad_and_good(row, versions)
    flaky = next((known for known in row.config.expectations(bad) if known.flaky), None)
    chosen = [version for version in versions if version in (bad, good)]
    words += ["--jax", ",".join(chosen), *["--repeat", "20"] * bool(bad and flaky)]
    sides = [
        f"{version}, where it is {word}"
        for version, word in ((bad, "bad"), (good, "good"))
        if version
    ]
    about = f"This runs it on jax {', and on '.join(sides)}."
    return {"command": shlex.join(words), "about": f"{about} Each takes 400 MB to install."}


def _workarounds(subject: Subject, versions: Sequence[str]) -> Iterator[dict[str, str]]:
    for config, seen_on in subject.workarounds(versions):
        yield {
            "about": config.about or config.name,
            "line": line_to_paste(config, subject.facts.main_cases[0]),
            "limits": limits_of(config, seen_on, versions),
        }


def _stacks(failures: Sequence[Record]) -> dict[str, str] | None:
    shown = (each for each in failures if each["stacks"] or each.get("native"))
    if not (record := max(shown, key=lambda each: bool(each.get("native")), default=None)):
        return None
    lines = [*stack_lines(record["stacks"]), *native_lines(record.get("native", []))]
    where = f"on jax {record['jax']}" if record["jax"] else "with no jax"
    return {
        "about": f"From a run {where}: {describe(record)}.",
        "text": "\n".join(filter(None, [record["message"], *lines])),
    }


def details_of(
    subject: Subject,
    versions: Sequence[str],
    failures: Sequence[Record],
    graphs: Sequence[str],
    estimates: Mapping[int, Estimates],
) -> dict[str, Any]:
    """Gather what a subject's page shows.

    `graphs` are the names of asv's benchmarks, and `estimates` go by each row's id.
    """
    return {
        "paragraphs": subject.paragraphs,
        "source": subject.source,
        "links": {
            "Report": [*filter(None, [subject.facts.url])],
            "Fix": [*filter(None, [subject.facts.fix])],
            "Related": subject.facts.related,
        },
        "workarounds": list(_workarounds(subject, versions)),
        "repeat": _repeat(subject, versions),
        "stacks": _stacks(failures),
        "rows": [
            {
                "cells": {release: _runs_in(cell) for release, cell in row.cells.items()},
                **measurements_of(estimates[id(row)], versions),
                "graphs": graphs_of(row, graphs),
            }
            for row in subject.rows
        ],
    }


def graphs_of(row: Row, graphs: Sequence[str]) -> list[str]:
    start = f"{row.benchmark_group}.track_"
    return [] if row.variant else [name for name in graphs if name.startswith(start)]
