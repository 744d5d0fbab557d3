"""Match a failure against the stored failures of the corpus.

A match needs the same sort of failure, on a release where the reproducer has it, and something
distinctive in common: a specific diagnosis, a message, or the innermost native functions. A bare
SIGSEGV or a bare wait has none of these. The scripts' own lines play no part.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from packaging.version import Version

from jaxrepro.diagnose.known_bugs.diagnosis import Scene, diagnose
from jaxrepro.diagnose.known_bugs.likeness import likeness
from jaxrepro.diagnose.known_bugs.seen_cures import SeenCures
from jaxrepro.envs.releases.table import Build, load_table
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import Config, Facts
from jaxrepro.programs.logical_lines import code_alone
from jaxrepro.programs.targets import Target, load_corpus
from jaxrepro.run.store.files import Store
from jaxrepro.run.sweep.judge import Judgement, judge
from jaxrepro.system import paths

_NAMELESS_HANGS = ("computing", "tracing", "collective", "callback-waits")


@dataclass(frozen=True)
class Match:
    target: Target
    score: float
    because: str
    fixed_in: str | None  # None while it is still there
    jax: str | None
    fits: bool | None = None  # whether the program's releases are the bug's; None until searched

    @classmethod
    def of(cls, target: Target, jax: str | None, score: float, because: str) -> "Match":
        return cls(target, score, because, _fixed_in(target, jax), jax)

    @cached_property
    def cures(self) -> list[Config]:
        """The reproducer's own workarounds that were seen to work on this release."""
        return SeenCures(self.target).on(self.jax)

    @property
    def cures_to_try(self) -> list[Config]:
        """Its workarounds that are not known to fail on this release."""
        usable = (config for config in self.target.facts.configs if config.applies_to(self.jax))
        return [c for c in usable if c.role == "workaround" and not c.expectations(self.jax)]

    @property
    def family(self) -> str:
        return self.target.facts.family or self.target.name


def stand_ins(facts: Facts, jax: str) -> list[str]:
    return facts.stand_ins(jax, [release.version for release in load_table().releases])


def _has_bug(target: Target, jax: str | None) -> bool:
    versions = stand_ins(target.facts, jax) if jax else [None]
    configs = target.facts.configs
    return any(each.expectations(v) or each.costs_on(v) for each in configs for v in versions)


def _fixed_in(target: Target, jax: str | None) -> str | None:
    later = (r.version for r in load_table().releases if jax and Version(r.version) > Version(jax))
    tried = (version for version in later if not target.facts.leaves_out(version))
    return next((version for version in tried if not _has_bug(target, version)), None)


def stored_failures(corpus: Iterable[Target]) -> list[tuple[Target, Scene]]:
    """Read the failures that the reproducers state from the project's reference results.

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
    """List the bugs that a failure is like, the best first. `source` is the program's."""
    code = " ".join(
        [code_alone(source or ""), *(f["function"] for s in scene.stacks for f in s["frames"])]
    )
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


def matches_by_call(
    scene: Scene, failures: Iterable[tuple[Target, Scene]], source: str | None
) -> list[Match]:
    """Match by the function that was called, where the stacks say only what sort of hang it is."""
    diagnosis = diagnose(scene)
    if not (scene.jax and diagnosis and diagnosis.pattern in _NAMELESS_HANGS):
        return []
    alike = {
        target.name: target
        for target, stored in failures
        if target.facts.operations
        and (theirs := diagnose(stored))
        and theirs.pattern == diagnosis.pattern
    }
    because = "it calls the same function, which the stacks cannot confirm"
    return [
        Match.of(target, scene.jax, 0, because)
        for target in alike.values()
        if any(map(target.facts.is_bad_on, stand_ins(target.facts, scene.jax)))
        and target.facts.has_its_operations(code_alone(source or ""))
    ]


def known_edges(matches: Sequence[Match], builds: Sequence[Build]) -> list[tuple[str, bool]]:
    """Give the builds on both sides of each edge of the best match, to be tried first."""
    configs = [config for match in matches[:1] for config in match.target.facts.configs[:1]]
    is_bad = [any(config.expectations(build.version) for config in configs) for build in builds]
    edges = (pair for pair in pairwise(range(len(builds))) if is_bad[pair[0]] != is_bad[pair[1]])
    return [(builds[index].version, is_bad[index]) for pair in edges for index in pair]
