"""What `jaxrepro run` prints at the end: the table, then what needs a second look."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from packaging.version import Version
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.details import stuck_text
from jaxrepro.run.executors.executor import Done
from jaxrepro.run.progress import STYLES
from jaxrepro.run.record import NO_JAX, config_label, describe
from jaxrepro.run.sweep.judge import Judgement, judge, why_pass_says_nothing
from jaxrepro.system.terminal import plural, print_columns

MAX_TABLE_WIDTH = 160
MAX_LISTED = 20


def _word(run: Done) -> str:
    """The kind where it says more than the outcome does."""
    record = run.record
    if why_pass_says_nothing(run.job.config, record):
        return "pass*"
    if record["outcome"] == Outcome.CRASH or record["kind"] == Kind.DEADLOCK:
        return str(record["kind"])
    return (
        f"{record['outcome']}/{record['kind']}"
        if record["outcome"] == Outcome.HANG
        else record["outcome"]
    )


def cell_text(runs: Sequence[Done]) -> Text:
    counts = Counter((_word(run), judge(run.job.config, run.record)) for run in runs)
    parts = []
    for (word, judgement), count in sorted(counts.items()):
        marked = {Judgement.KNOWN: f"[{word}]", Judgement.SURPRISE: f"!{word.upper()}"}
        share = f" {count}/{len(runs)}" if len(runs) > 1 else ""
        parts.append(Text(marked.get(judgement, word) + share, STYLES[judgement]))
    return Text(", ").join(parts)


def legend(runs: Sequence[Done]) -> list[str]:
    """Explain the marks that the table of these runs has."""
    judgements = {judge(run.job.config, run.record) for run in runs}
    marks = {
        Judgement.KNOWN: "[word] is a known bug, as its script states.",
        Judgement.SURPRISE: "!WORD is a surprise.",
    }
    lines = [" ".join(text for judgement, text in marks.items() if judgement in judgements)]
    for run in runs:
        if excuse := why_pass_says_nothing(run.job.config, run.record):
            lines.append(f"* {run.record['repro']} may pass here: {excuse}.")
    return list(dict.fromkeys(filter(None, lines)))


def print_table(out: Console, runs: Sequence[Done]) -> None:
    """Rows keep the order of `runs`. Too many releases for one table are split into several."""
    grid: dict[tuple[str, str], dict[str, list[Done]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        row = run.record["repro"], config_label(run.record)
        grid[row][run.record["jax"] or NO_JAX].append(run)
    releases = sorted({run.record["jax"] for run in runs if run.record["jax"]}, key=Version)
    if any(NO_JAX in row for row in grid.values()):
        releases.append(NO_JAX)
    cells = {row: {r: cell_text(found) for r, found in by.items()} for row, by in grid.items()}

    origins = {
        "reproducer" if run.record["origin"] == "corpus" else run.record["origin"] for run in runs
    }
    headings = origins.pop() if len(origins) == 1 else "target", "config"
    labels = sum(max(cell_len(row[i]) for row in [*grid, headings]) + 2 for i in (0, 1))
    blocks: list[list[str]] = []
    room = 0
    for release in releases:
        width = max(len(release), *(len(row.get(release, "")) for row in cells.values())) + 2
        if not blocks or width > room:
            blocks.append([])
            room = min(out.width, MAX_TABLE_WIDTH) - labels + 2
        blocks[-1].append(release)
        room -= width
    for block in blocks:
        rows: list[list[str | Text]] = [[*headings, *block]]
        previous = None
        for (repro, config), row_cells in cells.items():
            if any(release in row_cells for release in block):
                name = "" if repro == previous else repro
                rows.append([name, config, *(row_cells.get(release, "") for release in block)])
                previous = repro
        print_columns(out, rows)
        out.print()


def _print_surprises(out: Console, surprises: Sequence[Done], show_command: str) -> None:
    distinct = {(run.job.key, run.record["signature"]): run for run in surprises}
    for run in list(distinct.values())[:MAX_LISTED]:
        record = run.record
        where = f"{record['repro']} {config_label(record)} on {record['jax'] or NO_JAX}"
        expected = run.job.config.expected_text(record["jax"])
        out.print(f"! {where}: {describe(record)}, expected {expected}", style="bold red")
        lines = [record["message"].partition("\n")[0], stuck_text(record), *record["notes"]]
        for line in filter(None, lines):
            out.print(f"    {line}")
        out.print(f"    {show_command} {record['id']}")
    if len(distinct) > MAX_LISTED:
        out.print(f"! and {len(distinct) - MAX_LISTED} more")


def _print_skips(out: Console, skips: Sequence[Done]) -> None:
    by_reason: dict[str, dict[str, None]] = defaultdict(dict)
    for run in skips:
        by_reason[run.record["message"]][run.record["repro"]] = None
    for reason, repros in list(by_reason.items())[:MAX_LISTED]:
        out.print(f"skip: {reason} ({', '.join(repros)})", style="dim")


def totals(runs: Sequence[Done], seconds: float) -> str:
    counts = Counter(judge(run.job.config, run.record) for run in runs)
    healthy, known, skipped, surprises = (counts[judgement] for judgement in Judgement)
    return (
        f"{plural(len(runs), 'run')} in {seconds:.0f} s: {healthy} passed, "
        f"{known} showed a known bug, {skipped} skipped, {surprises} unexpected."
    )


def print_summary(out: Console, runs: Sequence[Done], seconds: float, show_command: str) -> None:
    by_judgement: dict[Judgement, list[Done]] = {judgement: [] for judgement in Judgement}
    for run in runs:
        by_judgement[judge(run.job.config, run.record)].append(run)
    _, known, skipped, surprises = by_judgement.values()
    print_table(out, runs)
    for line in legend(runs):
        out.print(line, style="dim")
    _print_skips(out, skipped)
    _print_surprises(out, surprises, show_command)
    if costly := {
        run.record["repro"] for run in runs if run.job.config.costs_on(run.record["jax"])
    }:
        out.print(
            f"A slowdown or memory fault counts as a pass here: {', '.join(sorted(costly))}. "
            "`jaxrepro verify` measures those against their controls.",
            style="dim",
        )
    out.print(totals(runs, seconds), style="bold")
    if known and not surprises:
        out.print(f"Stacks and output of a run: {show_command} {known[0].record['id']}")
