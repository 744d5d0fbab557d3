"""A bisection's answer as Markdown for an issue, and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from jaxrepro.diagnose.locate.answer import Answer, Change, requirement
from jaxrepro.diagnose.packages.words import culprit_json, culprit_words, gap_lines, removal_lines
from jaxrepro.run.details import stack_lines
from jaxrepro.run.privacy.scrub import Scrubber, printable
from jaxrepro.run.sweep.requirement import ONLY_THE_STATUS
from jaxrepro.system import markdown as md
from jaxrepro.system.terminal import plural
from jaxrepro.system.units import format_value

COMMIT_URL = "https://github.com/jax-ml/jax/commit"
MAX_STACK_LINES = 60
MAX_OTHERS = 10


def percent(probability: float) -> str:
    """Rounded down, so that it never claims certainty."""
    return f"{min(int(probability * 1000), 999) / 10:g}%"


def spans(labels: Sequence[str], answer: Answer) -> str:
    """Neighbours as A..B."""
    every = [row.build.label for row in answer.rows]
    runs = (list(run) for chosen, run in groupby(every, set(labels).__contains__) if chosen)
    return ", ".join(run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}" for run in runs)


def undone_lines(steps: Sequence[str]) -> list[str]:
    return [Scrubber().text(f"Not finished: {'; '.join(steps)}.")] if steps else []


def _sentence(words: str) -> str:
    return words[:1].upper() + words[1:]


def _headline_between(answer: Answer, good: str, bad: str) -> str:
    if causes := [each for each in answer.packages if each.direction == "broke"]:
        return _sentence(culprit_words(causes))
    return {
        "never_fails": f"It never failed on {bad}",
        "always_fails": f"It fails on both {good} and {bad}",
        "no_change": f"No change in {answer.metric or 'the outputs'} from {good} to {bad}",
        "untestable": f"No package could be named between {good} and {bad}",
    }.get(answer.status, "Not finished; no package has been named yet")


def _edge_words(change: Change, package: str) -> str:
    if change.other_packages:
        return culprit_words(change.packages) + f" (not {package})" * (change.direction == "broke")
    others = (f"{each.package} {each.after}" for each in change.packages if not each.is_jax)
    together = "".join(f" together with {each}" for each in others)
    if change.gap or change.left_out:
        ends = f"{change.before.label} and {change.after.label}"
        return f"{change.verb} between {package} {ends}{together}"
    return f"{change.verb} in {package} {change.after.label}{together}"


def headline(answer: Answer) -> str:
    if answer.between:
        return _headline_between(answer, *answer.between)
    package = answer.package
    first, last = answer.rows[0].build.label, answer.rows[-1].build.label
    where = f"from {package} {first} to {last}"
    edges = [_edge_words(change, package) for change in answer.changes]
    tested = "every build that can be tested" if answer.labels("other") else "every build"
    never = "No such failure" if answer.other_failures else "It never failed"
    bad = spans(answer.labels("bad"), answer)
    so_far = ", ".join(edges) or (
        f"bad so far: {bad}" if bad else "no release has been called bad yet"
    )
    return {
        "found": _sentence(", ".join(edges)),
        "never_fails": f"{never} {where}",
        "always_fails": f"It fails on {tested} {where}",
        "no_change": f"No change in {answer.metric} {where}"
        if answer.metric
        else f"The outputs are alike on {package} {first} and {last}",
        "untestable": f"There is no verdict {where}"
        if answer.undone
        else f"Nothing {where} could be tested",
    }.get(answer.status, f"Not finished; {so_far}")


def change_lines(change: Change, answer: Answer) -> Iterator[str]:
    edge = f"{change.before.label} → {change.after.label}"
    yield f"- **{change.verb.capitalize()}: {edge}**, {percent(change.confidence)} sure."
    if change.ratio and change.interval and change.levels and answer.metric:
        before, after = (format_value(answer.metric, level) for level in change.levels)
        low, high = change.interval
        yield f"  - {before} → {after}: {change.ratio:.3g}x (interval {low:.3g}x to {high:.3g}x)."
    yield from (f"  - {md.plain(line)}" for line in removal_lines(change))
    if change.other_packages:
        yield f"  - {md.plain(_sentence(culprit_words(change.packages)))}."
        yield from (f"  - {md.plain(line)}" for line in gap_lines(change.packages))
    if change.gap and not answer.between:
        in_gap, not_run = {build.label for build in change.gap}, set(answer.labels("not run"))
        whys = {
            "could not be called good or bad": in_gap - not_run,
            "did not run": in_gap & not_run,
        }
        said = " and ".join(
            f"{spans([*labels], answer)} {why}" for why, labels in whys.items() if labels
        )
        yield f"  - A gap: {said}, so the change may be there."
    if change.left_out:
        count = plural(len(change.left_out), "release")
        yield f"  - The list left out {count} between these, so the change may be there."
    if blame := change.blame:
        verdict = f"It is in **{blame.package}**" if blame.package else "jax or jaxlib is undecided"
        whose = "XLA's" if blame.link and "openxla" in blame.link else "jax's"
        link = f" [{whose} changes]({blame.link})" if blame.link else ""
        yield f"  - {verdict}: {md.plain(blame.why)}.{link}"
    if culprit := change.culprit:
        links = ", ".join(
            f"[{commit[:10]}]({COMMIT_URL}/{commit})" for commit in culprit.commits[-10:]
        )
        found = (
            f"Commit {links} {md.code(printable(culprit.subject))}"
            if len(culprit.commits) == 1
            else f"A gap of {len(culprit.commits)} commits, which ends with {links}"
        )
        yield f"  - {found}, of {culprit.searched} searched; {percent(culprit.confidence)} sure."


def evidence_table(answer: Answer) -> str:
    if not answer.rows:
        return ""
    rows = [[answer.package, "verdict", "runs"]]
    for (state, evidence), group in groupby(answer.rows, lambda row: (row.state, row.evidence)):
        verdict = "neither" if state == "other" else state
        rows.append(
            [spans([row.build.label for row in group], answer), verdict, md.plain(evidence)]
        )
    return md.table(rows)


def answer_markdown(answer: Answer, name: str, command: str) -> str:
    runs, reused = answer.runs, answer.reused
    parts = [f"### {md.code(name)}: {md.plain(headline(answer))}"]
    if answer.signature:
        rate = answer.failure_rate
        flaky = (
            f" It shows in about {rate:.0%} of runs on a bad build." if rate and rate < 1 else ""
        )
        parts.append(f"The failure followed: {md.code(answer.signature)}.{flaky}")
    elif answer.metric:
        parts.append(f"The number followed: {md.code(answer.metric)}.")
    elif answer.output:
        parts.append(f"The output followed: {md.plain(Scrubber().text(answer.output))}.")
    parts.append(
        "\n".join(line for change in answer.changes for line in change_lines(change, answer))
    )
    parts += map(md.plain, gap_lines(answer.packages))
    if line := requirement(answer):
        parts.append(f"To avoid it: {md.code(line)}")
    parts.append(evidence_table(answer))
    if answer.other_failures:
        others = list(answer.other_failures.items())[:MAX_OTHERS]
        parts.append("Stepped around (`--signature TEXT` follows one of these instead):")
        parts.append(
            "\n".join(f"- {spans(labels, answer)}: {md.code(why)}" for why, labels in others)
        )
    notes = list(map(md.plain, [*answer.notes, *undone_lines(answer.undone)]))
    if answer.status == "never_fails":
        notes.append("A failure that shows in only some runs, on few builds, can have been missed.")
        notes.append(ONLY_THE_STATUS)
    if answer.labels("not run") and answer.status == "found":
        notes.append(
            "Another change can hide among the builds not run; `--thorough` runs them all."
        )
    parts.append(" ".join(notes))
    if answer.example and answer.example["stacks"]:
        stacks = "\n".join(list(stack_lines(answer.example["stacks"]))[:MAX_STACK_LINES])
        summary = f"<summary>Stacks on jax {answer.example['jax']}</summary>"
        parts.append(f"<details>{summary}\n\n{md.block(stacks)}\n\n</details>")
    parts.append(
        f"{plural(runs, 'run')}{f', and {reused} stored ones' if reused else ''}. To repeat:"
    )
    parts.append(md.block(command, "sh"))
    return "\n\n".join(filter(None, parts))


def change_json(change: Change) -> dict[str, Any]:
    culprit = change.culprit
    return {
        "before": change.before.label,
        "after": change.after.label,
        "direction": change.direction,
        "confidence": change.confidence,
        "gap": [build.label for build in change.gap],
        "left_out": change.left_out,
        "ratio": change.ratio,
        "interval": change.interval,
        "blame": change.blame.package if change.blame else None,
        "blame_reason": change.blame.why if change.blame else None,
        "link": change.blame.link if change.blame else None,
        "commit": culprit.commits[0] if culprit and len(culprit.commits) == 1 else None,
        "culprit": asdict(culprit) if culprit else None,
        "culprits": list(map(culprit_json, change.packages)),
        "removed": change.removal and asdict(change.removal),
    }


def answer_json(answer: Answer) -> dict[str, Any]:
    return {
        "status": answer.status,
        "finished": answer.is_finished,
        "undone": list(map(Scrubber().text, answer.undone)),
        "summary": headline(answer),
        "runs": answer.runs,
        "reused": answer.reused,
        "changes": [change_json(change) for change in answer.changes],
        "culprits": list(map(culprit_json, answer.culprits)),
        "signature": answer.signature,
        "failure_rate": answer.failure_rate,
        "metric": answer.metric,
        "output": answer.output and Scrubber().text(answer.output),
        "good": answer.labels("good"),
        "bad": answer.labels("bad"),
        "untestable": answer.labels("other"),
        "not_run": answer.labels("not run"),
        "undecided": answer.labels("undecided"),
        "other_failures": answer.other_failures,
        "requirement": requirement(answer),
        "notes": answer.notes,
    }
