"""Give asv the history as a machine of its own, with our steps in place of those that it finds."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from asv.graph import Graph
from asv.machine import Machine
from asv.plugins.regressions import Regressions
from asv.results import Results

from jaxrepro.envs.releases.table import PINNED_PYTHON
from jaxrepro.system.machine import this_machine
from jaxrepro.track.asv_plugin.environment import NAME
from jaxrepro.track.asv_plugin.estimate import HISTORY, Line, lines, listed_regressions, releases
from jaxrepro.track.asv_plugin.export import add_value
from jaxrepro.track.asv_plugin.repo import ReleaseRepo, commit_of
from jaxrepro.track.asv_plugin.series import all_tracked, store

_MACHINE = {"machine": HISTORY, **dict.fromkeys(("os", "arch", "cpu", "num_cpu", "ram"), "any")}
_stock_detect_steps, _stock_process = Graph.detect_steps, Regressions._process_regression


def _write_release(folder: Path, release: str, date: int) -> None:
    params = {**_MACHINE, "python": PINNED_PYTHON}
    results = Results(params, {}, commit_of(release), date, PINNED_PYTHON, NAME, {})
    for name, line in lines().items():
        if release in line.values:
            add_value(results, line.tracked, release, line.values[release], None)
            if line.series and line.series.spread.degrees:
                results._stats[name] = [_stats(line, release)]
    if results.get_all_result_keys():
        results.save(str(folder))


def _stats(line: Line, release: str) -> dict[str, float]:
    """Put our interval where asv keeps its own, which it would work out from samples."""
    assert line.series
    ends = (end for share in (0.99, 0.5) for end in line.series.interval(release, share))
    scaled = (end * line.tracked.scale for end in ends)
    return dict(zip(("ci_99_a", "ci_99_b", "q_25", "q_75"), scaled, strict=True))


def _own_machines(results: Path) -> set[str]:
    """Name the machines that have the user's own runs, or benchmarks that someone wrote."""
    found = {path.name for path in store().folder.glob("runs/*")}
    names = json.loads((results / "benchmarks.json").read_text()).keys() - {"version"}
    return found | {this_machine()["id"]} if names - all_tracked().keys() else found


def show_the_history(conf: Any, wanted: Collection[str]) -> None:
    """Point asv at a folder with the history's values for these releases, and the user's own."""
    results, repo = Path(conf.results_dir), ReleaseRepo()
    shutil.rmtree(folder := results.with_name(f"{results.name}.jaxrepro"), ignore_errors=True)
    described = Machine()
    described.__dict__.update(_MACHINE)
    described.save(str(folder))
    shutil.copy(results / "benchmarks.json", folder)
    for machine in _own_machines(results):
        if (results / machine).is_dir():
            shutil.copytree(results / machine, folder / machine)
    for release in wanted:
        _write_release(folder, release, repo.get_date(release))
    conf.results_dir = str(folder)


def _pieces(line: Line, revisions: Collection[int], last: float) -> list[tuple[float, ...]]:
    """Cut a line at its jumps. asv's list shows the last piece's ratio to the one before it."""
    pieces, end, level = list[tuple[float, ...]](), max(revisions) + 1, last
    for jump in reversed(line.jumps()):
        old, new = map(releases().index, (jump.old, jump.new))
        if old in revisions and new in revisions:
            pieces.append((new, end, level, level, 0))
            end, level = old + 1, level * jump.before / jump.after if line.series else jump.before
    return [(min(revisions), end, level, level, 0), *reversed(pieces)]


def detect_steps(graph: Any, pool: Any = None) -> None:
    if graph.params.get("machine") != HISTORY:
        _stock_detect_steps(graph, pool)
    elif graph._steps is None:
        last = graph.get_data()[-1][1]
        graph._steps = [_pieces(lines()[graph.benchmark_name], graph.data_points, last)]


def process_regression(found: list[Any], *stock_arguments: Any) -> None:
    """Add a graph's regressions to asv's list. For our benchmarks, only the history has any."""
    *_, all_params, (_, name, pieces, _), graph = stock_arguments
    if name not in all_tracked():
        return _stock_process(found, *stock_arguments)  # type: ignore[no-any-return]
    # asv has taken away the pieces that `regressions_first_commits` says to ignore.
    starts, jumps = {piece[0] for piece in pieces[1:]}, []
    for jump in listed_regressions(name) if graph.params["machine"] == HISTORY else ():
        old, new = map(releases().index, (jump.old, jump.new))
        if new in starts:
            jumps.append((None if new == old + 1 else old, new, jump.before, jump.after))
    if jumps:
        params = {"machine": HISTORY} if len(all_params["machine"]) > 1 else {}
        best = min(before for _, _, before, _ in jumps)
        found.append([name, f"{graph.path}.json", params, None, pieces[-1][2], best, jumps])
    return None
