"""Write the docs that come from the scripts' metadata and the history: `make index`."""

import re
from collections import Counter
from pathlib import Path

from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.catalogue import claims_text
from jaxrepro.programs.targets import Target, load_corpus
from jaxrepro.system import markdown as md
from jaxrepro.track.site.words import releases_words
from scripts.history.picture import picture
from scripts.history.sweep import timings
from scripts.history.table import steps_markdown

ROOT = Path(__file__).resolve().parent.parent
INDEX = ROOT / "docs/corpus.md"
PLAIN_JAX = {"jax", "numpy", "scipy"}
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


def _table(targets: list[Target], versions: list[str]) -> str:
    rows = [["Reproducer", "What", "Stated", "Report", "Fix"]]
    for target in targets:
        assert target.path
        name = f"[{target.name}](../{target.path.relative_to(ROOT)})"
        stated = md.plain(claims_text(target)) + " **Live.**" * target.facts.is_bad_on(versions[-1])
        if untested := [each for each in versions if target.facts.leaves_out(each)]:
            stated += f" Untested on {releases_words(untested, versions)}."
        links = [_link(target.facts.url) or "none", _link(target.facts.fix)]
        rows.append([name, md.plain(target.facts.title), stated.strip(), *links])
    return md.table(rows)


def index_markdown() -> str:
    corpus, versions = load_corpus(), [release.version for release in load_table().releases]
    newest = versions[-1]
    own = [target for target in corpus if target.facts.cause == "jax"]
    reproduced = [target for target in own if target.facts.standing == "reproduced"]
    counts = Counter(target.facts.category for target in reproduced)
    tally = ", ".join(
        f"{counts[key]} {name.lower() if counts[key] > 1 else key}"
        for key, name in SECTIONS.items()
        if counts[key]
    )
    live = sum(target.facts.is_bad_on(newest) for target in reproduced)
    with_a_library = sum(bool({*t.facts.dependencies} - PLAIN_JAX) for t in reproduced)
    parts = [
        "# The corpus",
        "<!-- Written by `make index` from the scripts' metadata. -->",
        f"{len(corpus)} scripts. {len(reproduced)} are JAX's own fault and have the "
        f"[standing](reproducers.md) reproduced: {tally}. "
        f"Of those, {live} are live in {newest}, and {with_a_library} need a library such as "
        "equinox; the others are plain jax. A range includes both ends, "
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
            parts += [f"## {name}", _table(sorted(targets, key=lambda t: t.name), versions)]
    return "\n\n".join(parts) + "\n"


def generated_docs() -> dict[Path, str]:
    rows, releases = timings(), [release.version for release in load_table().releases]
    return {
        INDEX: index_markdown(),
        INDEX.with_name("steps.md"): steps_markdown(rows),
        INDEX.with_name("history.svg"): picture([r for r in rows if r.is_workload], releases),
    }


if __name__ == "__main__":
    for path, text in generated_docs().items():
        path.write_text(text, encoding="utf-8")
