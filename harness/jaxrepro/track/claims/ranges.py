"""From runs on a row of releases to the claims that they support. Pure."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from jaxrepro.programs.endings import FAILURES, Outcome
from jaxrepro.search.stats.passes import passes_needed
from jaxrepro.search.stats.ratios import Ratio

RUNS_AT_AN_EDGE = 3
RUNS_FOR_A_RATE = 20
LEAST_STEP = 1.5

Ending = tuple[str, str | None]
Endings = Mapping[str, Counter[Ending]]  # by release, oldest first


def ranges_text(chosen: Collection[str], tried: Sequence[str], table: Sequence[str]) -> str:
    """Write releases as ranges. One is left open only where it reaches an end of the table."""
    parts = []
    for inside, group in itertools.groupby(tried, chosen.__contains__):
        stretch = list(group)
        first, last = ("" if stretch[end] == table[end] else stretch[end] for end in (0, -1))
        if inside:
            parts.append(first if first == last else f"{first}..{last}")
    return ",".join(parts) or "all"


def _count(endings: Counter[Ending], is_wanted: Callable[[str], bool]) -> int:
    return sum(count for (outcome, _), count in endings.items() if is_wanted(outcome))


def _failures(endings: Counter[Ending]) -> int:
    return _count(endings, FAILURES.__contains__)


def _span(seen: Endings, outcome: str) -> tuple[list[str], float]:
    """Say where this outcome is to be expected, and at what rate.

    A flaky failure is taken to fill the gaps between the releases on which it showed.
    """
    names = [name for name in seen if _count(seen[name], Outcome.SKIP.__ne__)]
    showing = [name for name in names if _count(seen[name], outcome.__eq__)]
    if all(_count(seen[name], outcome.__eq__) == seen[name].total() for name in showing):
        return showing, 1
    span = names[names.index(showing[0]) : names.index(showing[-1]) + 1]
    shown = sum(_count(seen[name], outcome.__eq__) for name in span)
    return span, shown / sum(seen[name].total() for name in span)


def runs_wanted(seen: Endings) -> dict[str, int]:
    """The total that each release should have, to place the edges and tell a flaky failure."""
    names, wanted = list(seen), dict.fromkeys(seen, 1)
    for outcome in FAILURES:
        span, rate = _span(seen, outcome)
        for inside, outside in (*itertools.pairwise(names), *itertools.pairwise(names[::-1])):
            if inside in span and outside not in span:
                wanted[inside] = max(wanted[inside], RUNS_AT_AN_EDGE)
                if seen[outside][Outcome.PASS, None] and not _failures(seen[outside]):
                    needed = max(RUNS_AT_AN_EDGE, passes_needed(rate, miss=0.01))
                    wanted[outside] = max(wanted[outside], needed)
        for name in span:
            share = math.ceil(RUNS_FOR_A_RATE / len(span)) if rate < 1 else 1
            wanted[name] = max(wanted[name], share, RUNS_AT_AN_EDGE * (name == span[-1]))
    return wanted


def expectations(seen: Endings, table: Sequence[str]) -> list[dict[str, Any]]:
    """The entries of `expect`."""
    entries = []
    for outcome in FAILURES:
        span, rate = _span(seen, outcome)
        if not span:
            continue
        entry: dict[str, Any] = {
            "jax": ranges_text(span, list(seen), table),
            "outcome": str(outcome),
        }
        endings = {ending for name in span for ending in seen[name]}
        if kinds := sorted(kind for ended, kind in endings if ended == outcome and kind):
            entry["kind"] = str(kinds[0]) if len(kinds) == 1 else list(map(str, kinds))
        if rate < 1:
            entry["rate"] = min(float(f"{rate:.2g}"), 0.99)
        entries.append(entry)
    return entries


def cost(values: Mapping[str, float], metric: str, table: Sequence[str]) -> dict[str, Any] | None:
    """Make an entry of `costs`, with its ratio in the middle of the widest gap between values."""
    steps = itertools.pairwise(sorted(values.values()))
    low, high = max(steps, key=lambda pair: pair[1] / pair[0], default=(1, 1))
    if not Ratio.of_medians([low], [high]).is_change(LEAST_STEP):
        return None
    names = list(values)
    bad = [name for name in names if values[name] >= high]
    first_bad = names.index(bad[0])
    control = names[first_bad - 1] if first_bad else next(n for n in names if n not in bad)
    return {
        "jax": ranges_text(bad, names, table),
        "kind": "memory" if metric.endswith("_mb") else "slowdown",
        "metric": metric,
        "ratio": float(f"{math.sqrt(low * high) / values[control]:.2g}"),
        "control": control,
    }
