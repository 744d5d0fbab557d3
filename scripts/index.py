"""Write the docs that come from the scripts' metadata and the history: `make index`."""

import re
from collections import Counter
from pathlib import Path

from jaxrepro.corpus.targets import Target, load_corpus
from jaxrepro.releases.table import load_table
from jaxrepro.reports import markdown as md
from jaxrepro.reports.catalogue import claims_text
from scripts.history.picture import picture
from scripts.history.sweep import workloads
from scripts.history.table import steps_markdown

ROOT = Path(__file__).resolve().parent.parent
INDEX = ROOT / "docs/corpus.md"
SECTIONS = {
    "hang": "Hangs",
    "crash": "Crashes",
    "wrong result": "Wrong results",
    "slowdown": "Slowdowns",
    "memory": "Memory faults",
    "error": "Errors",
}
OTHER_CAUSES = {
    "dependency": "Faults in what JAX runs on",
    "usage": "The program's own fault, or unsupported use",
}


def _link(url: str | None) -> str:
    if match := re.fullmatch(r"https://github.com/[^/]+/([^/]+)/(\w+)/(\w+)", url or ""):
        name = match[3][:10] if match[2] == "commit" else f"#{match[3]}"
        return f"[{'' if match[1] == 'jax' else match[1]}{name}]({url})"
    return f"[link]({url})" if url else ""


def _table(targets: list[Target], newest: str) -> str:
    rows = [["Reproducer", "What", "Stated", "Report", "Fix"]]
    for target in targets:
        assert target.path
        name = f"[{target.name}](../{target.path.relative_to(ROOT)})"
        stated = md.plain(claims_text(target)) + " **Live.**" * target.facts.is_bad_on(newest)
        links = [_link(target.facts.url) or "none", _link(target.facts.fix)]
        rows.append([name, md.plain(target.facts.title), stated.strip(), *links])
    return md.table(rows)


def index_markdown() -> str:
    corpus, newest = load_corpus(), load_table().releases[-1].version
    own = [target for target in corpus if target.facts.cause == "jax"]
    reproduced = [target for target in own if target.facts.standing == "reproduced"]
    counts = Counter(target.facts.category for target in reproduced)
    tally = ", ".join(
        f"{counts[key]} {name.lower() if counts[key] > 1 else key}"
        for key, name in SECTIONS.items()
        if counts[key]
    )
    live = sum(target.facts.is_bad_on(newest) for target in reproduced)
    parts = [
        "# The corpus",
        "<!-- Written by `make index` from the scripts' metadata. -->",
        f"{len(corpus)} scripts. {len(reproduced)} are JAX's own fault and have the "
        f"[standing](reproducers.md) reproduced: {tally}. "
        f"Of those, {live} are live in {newest}. A range includes both ends, "
        "and an open end reaches the oldest or newest release.",
    ]
    groups = {
        name: [t for t in reproduced if t.facts.category == key] for key, name in SECTIONS.items()
    }
    for standing in ("mechanism", "watch"):
        groups[f"Standing: {standing}"] = [t for t in own if t.facts.standing == standing]
    for cause, name in OTHER_CAUSES.items():
        groups[name] = [target for target in corpus if target.facts.cause == cause]
    for name, targets in groups.items():
        if targets:
            parts += [f"## {name}", _table(sorted(targets, key=lambda t: t.name), newest)]
    return "\n\n".join(parts) + "\n"


def generated_docs() -> dict[Path, str]:
    rows, releases = workloads(), [release.version for release in load_table().releases]
    return {
        INDEX: index_markdown(),
        INDEX.with_name("steps.md"): steps_markdown(rows),
        INDEX.with_name("history.svg"): picture(rows, releases),
    }


if __name__ == "__main__":
    for path, text in generated_docs().items():
        path.write_text(text, encoding="utf-8")
