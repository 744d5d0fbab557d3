"""Match by what the searches found: the releases, the cures and the operation at fault.

A wrong result or a cost leaves no stack, so this is all that it can match by. For a failure, the
releases say which bug of a family it is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from jaxrepro.diagnose.cures.workarounds import Workaround
from jaxrepro.diagnose.known_bugs.by_failure import Match, stand_ins
from jaxrepro.programs.facts import COSTS, Facts
from jaxrepro.programs.targets import Target

SILENT = ("wrong result", *COSTS)


@dataclass(frozen=True)
class Profile:
    category: str  # as a reproducer has it
    jax: str
    code: str  # the guilty module and the program
    is_bad: dict[str, bool]  # for each release that was run
    edges: int  # those found between neighbouring releases
    cures: Sequence[Workaround] = ()

    def agrees_with(self, facts: Facts) -> bool:
        """Whether the bug has these releases. A pass says nothing of a bug that is flaky."""
        is_flaky = any(known.flaky for config in facts.configs for known in config.expect)
        return any(map(facts.is_bad_on, stand_ins(facts, self.jax))) and all(
            facts.is_bad_on(jax) == is_bad or (is_flaky and not is_bad)
            for jax, is_bad in self.is_bad.items()
            if not facts.leaves_out(jax)
        )


def narrowed(matches: Sequence[Match], profile: Profile) -> list[Match]:
    """Mark the matches whose releases are the program's, and put them first."""
    if len(profile.is_bad) < 2:
        return list(matches)
    judged = (replace(each, fits=profile.agrees_with(each.target.facts)) for each in matches)
    return sorted(judged, key=lambda match: not match.fits)


def own_match(profile: Profile, target: Target) -> list[Match]:
    """Match a reproducer with itself, if it does what it states. That needs no edge and no cure."""
    facts = target.facts
    if target.is_ours and facts.category == profile.category and profile.agrees_with(facts):
        return [replace(Match.of(target, profile.jax, 1, "the script itself"), fits=True)]
    return []


def silent_matches(profile: Profile, corpus: Iterable[Target]) -> list[Match]:
    """List the bugs that it is like, the best first.

    No release may disagree, and it takes two of these: the operations, each edge, a cure.
    """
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
