"""Match by what the searches found: the releases, the cures and the operation at fault.

A wrong result or a cost leaves no stack, so this is all that it can match by. For a failure, the
releases say which bug of a family it is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from jaxrepro.corpus.facts import COSTS, Facts
from jaxrepro.corpus.targets import Target
from jaxrepro.search.axes.workarounds import Workaround
from jaxrepro.triage.case import Case
from jaxrepro.triage.diagnosis import Scene, diagnose
from jaxrepro.triage.known import Match, stand_ins

_CATEGORIES = {"output": "wrong result", "fail": "wrong result"}
_NAMELESS_HANGS = ("computing", "tracing", "collective", "callback-waits")
SILENT = ("wrong result", *COSTS)


@dataclass(frozen=True)
class Profile:
    category: str  # as a reproducer has it
    jax: str
    code: str  # the guilty module and the program
    is_bad: dict[str, bool]  # for each release that was run
    edges: int  # those found between neighbouring releases
    cures: Sequence[Workaround] = ()

    @classmethod
    def of(cls, case: Case) -> "Profile | None":
        found, answer = case.upgrade, case.releases
        symptom = found.symptom if found else case.scene and case.scene.outcome
        if not (symptom and case.runs and (jax := case.runs[0]["jax"])):
            return None
        is_bad = {jax: True}
        if found and found.are_releases:
            is_bad[found.good] = False
        changes = answer.changes if answer else []
        if case.is_another_packages or any(change.other_packages for change in changes):
            return None
        for row in answer.rows if answer and answer.package == "jax" else ():
            if row.state in ("good", "bad"):
                is_bad[row.build.version] = row.state == "bad"
        for change in changes:
            is_bad[change.before.version] = change.direction == "fixed"
            is_bad[change.after.version] = change.direction == "broke"
        return cls(
            _CATEGORIES.get(symptom, symptom),
            jax,
            "\n".join(filter(None, (found.module if found else None, case.source))),
            is_bad,
            sum(not (change.gap or change.left_out) for change in changes),
            [trial.workaround for trial in case.cures],
        )

    def agrees_with(self, facts: Facts) -> bool:
        """A bug that shows only in some runs may have been missed, so a pass says nothing of it."""
        is_flaky = any(known.flaky for config in facts.configs for known in config.expect)
        return any(map(facts.is_bad_on, stand_ins(facts, self.jax))) and all(
            facts.is_bad_on(jax) == is_bad or (is_flaky and not is_bad)
            for jax, is_bad in self.is_bad.items()
            if not facts.leaves_out(jax)
        )


def narrowed(matches: Sequence[Match], profile: Profile) -> list[Match]:
    """Those whose releases are the program's come first."""
    if len(profile.is_bad) < 2:
        return list(matches)
    judged = (replace(each, fits=profile.agrees_with(each.target.facts)) for each in matches)
    return sorted(judged, key=lambda match: not match.fits)


def own_match(profile: Profile, target: Target) -> list[Match]:
    """A reproducer that does what it states needs no edge and no cure to be known."""
    facts = target.facts
    if target.is_ours and facts.category == profile.category and profile.agrees_with(facts):
        return [replace(Match.of(target, profile.jax, 1, "the script itself"), fits=True)]
    return []


def silent_matches(profile: Profile, corpus: Iterable[Target]) -> list[Match]:
    """Best first. No release may disagree, and it takes two of: operations, each edge, a cure."""
    matches = []
    for target in corpus if profile.category in SILENT else ():
        facts = target.facts
        is_alike = facts.category == profile.category and profile.agrees_with(facts)
        if not (is_alike and facts.has_its_operations(profile.code)):
            continue
        workarounds = [config for config in facts.configs if config.role == "workaround"]
        has_cure = any(cure.is_used_by(each) for cure in profile.cures for each in workarounds)
        signs = {"operation": bool(facts.operations), "releases": profile.edges, "cure": has_cure}
        if sum(signs.values()) >= 2:
            *others, last = (name for name, count in signs.items() if count)
            because = f"the same {' and '.join(filter(None, (', '.join(others), last)))}"
            score = len(others) + len(facts.operations) / 10
            matches.append(replace(Match.of(target, profile.jax, score, because), fits=True))
    return sorted(matches, key=lambda match: -match.score)


def matches_by_call(case: Case, failures: Iterable[tuple[Target, Scene]]) -> list[Match]:
    """Some stacks say only what sort of hang it is, so it goes by the function that was called."""
    scene, diagnosis = case.scene, case.diagnosis
    if not (scene and scene.jax and diagnosis and diagnosis.pattern in _NAMELESS_HANGS):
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
        and target.facts.has_its_operations(case.source or "")
    ]
