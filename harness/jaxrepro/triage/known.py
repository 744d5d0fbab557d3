"""Match a failure against the stored failures of the corpus.

A match needs the same sort of failure, on a release where the reproducer has it, and something
distinctive in common: a specific diagnosis, a message, or the innermost native functions. A bare
SIGSEGV or a bare wait has none of these. The scripts' own lines play no part.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.version import Version

from jaxrepro import paths
from jaxrepro.corpus.facts import Config, Facts
from jaxrepro.corpus.targets import Target, load_corpus
from jaxrepro.endings import Outcome
from jaxrepro.releases.table import load_table
from jaxrepro.store.files import Store
from jaxrepro.sweep.judge import Judgement, judge
from jaxrepro.triage.diagnosis import Scene
from jaxrepro.triage.likeness import likeness


@dataclass(frozen=True)
class Match:
    target: Target
    score: float
    because: str
    fixed_in: str | None  # None while it is still there
    cures: list[Config]  # the reproducer's own workarounds that apply on this release
    fits: bool | None = None  # whether the program's releases are the bug's; None until searched

    @classmethod
    def of(cls, target: Target, jax: str | None, score: float, because: str) -> "Match":
        cures = [
            config
            for config in target.facts.configs
            if config.role == "workaround"
            and config.applies_to(jax)
            and not config.expectations(jax)
        ]
        return cls(target, score, because, _fixed_in(target, jax), cures)

    @property
    def family(self) -> str:
        return self.target.facts.family or self.target.name


def stand_ins(facts: Facts, jax: str) -> list[str]:
    """The release itself, or where the reproducer cannot run on it, the nearest on which it can."""
    if not facts.leaves_out(jax):
        return [jax]
    tried = [each.version for each in load_table().releases if not facts.leaves_out(each.version)]
    older = [version for version in tried if Version(version) < Version(jax)]
    return older[-1:] + tried[len(older) :][:1]


def _has_bug(target: Target, jax: str | None) -> bool:
    versions = stand_ins(target.facts, jax) if jax else [None]
    configs = target.facts.configs
    return any(each.expectations(v) or each.costs_on(v) for each in configs for v in versions)


def _fixed_in(target: Target, jax: str | None) -> str | None:
    later = (r.version for r in load_table().releases if jax and Version(r.version) > Version(jax))
    tried = (version for version in later if not target.facts.leaves_out(version))
    return next((version for version in tried if not _has_bug(target, version)), None)


def stored_failures(corpus: Iterable[Target]) -> list[tuple[Target, Scene]]:
    """Those that the reproducers state, from the project's reference results.

    Runs of a script's earlier forms count too, since they show the same bug by another way in.
    """
    by_name = {target.name: target for target in corpus}
    found = []
    for record in Store(paths.reference_results_dir()).history.records(by_name):
        if (
            record["signature"]
            and not record["variant"]
            and (target := by_name.get(record["repro"]))
        ):
            configs = (config for config in target.facts.configs if config.name == record["config"])
            if any(judge(config, record) is Judgement.KNOWN for config in configs):
                found.append((target, Scene.of(record)))
    return found


def failures_on(jax: str | None) -> list[tuple[Target, Scene]]:
    """The stored failures of the bugs that this release has. No other can match."""
    return stored_failures(target for target in load_corpus() if _has_bug(target, jax))


def known_bugs(
    scene: Scene, failures: Iterable[tuple[Target, Scene]] | None = None, source: str | None = None
) -> list[Match]:
    """Best first. `source` is the program's."""
    code = " ".join([source or "", *(f["function"] for s in scene.stacks for f in s["frames"])])
    failures = list(failures_on(scene.jax) if failures is None else failures)
    # Python's stacks alone can mislead, so they yield to native ones where both sides have those.
    seen_closely = {target.name for target, stored in failures if stored.native and scene.native}
    targets = {target.name: target for target, _ in failures}
    on_this_release = {name for name, target in targets.items() if _has_bug(target, scene.jax)}
    best: dict[str, Match] = {}
    for target, stored in failures:
        if target.name not in on_this_release or (
            target.name in seen_closely and not stored.native
        ):
            continue
        # Many bugs raise what an ordinary mistake raises too.
        if scene.outcome is Outcome.ERROR and not target.facts.has_its_operations(code):
            continue
        score, because = likeness(scene, stored, target.facts)
        if score > (best[target.name].score if target.name in best else 0):
            best[target.name] = Match.of(target, scene.jax, score, because)
    return sorted(best.values(), key=lambda match: -match.score)
