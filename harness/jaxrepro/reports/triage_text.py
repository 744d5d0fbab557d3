"""Each finding of a triage as plain lines, for the terminal and for the report."""

from collections.abc import Iterator

from jaxrepro.bisect.answer import requirement
from jaxrepro.endings import Outcome
from jaxrepro.reports import upgrade_text
from jaxrepro.reports.bisect_answer import ONLY_THE_STATUS, headline
from jaxrepro.reports.catalogue import WHOSE_FAULT
from jaxrepro.reports.culprits import culprit_words, gap_lines, removal_lines
from jaxrepro.reports.details import native_lines, stack_lines
from jaxrepro.reports.terminal import plural
from jaxrepro.triage.case import Case
from jaxrepro.triage.diagnosis import users_lines

MAX_OWN_LINES = 4
MAX_TRIALS_IN_FULL = 10


def what_happens(case: Case) -> str:
    scene = case.scene
    if case.upgrade and not scene:
        return upgrade_text.headline(case.upgrade)
    jax = scene.jax if scene else case.runs[0]["jax"] if case.runs else None
    where = f" on jax {jax}" if jax else ""
    if scene is None:
        if case.runs and case.runs[-1]["outcome"] == Outcome.SKIP:
            return f"It skipped{where}: {case.runs[-1]['message']}"
        if case.was_advancing and not case.runs:
            return "It was still advancing when the time ran out, so there is no verdict."
        exited = f"It exited 0 in {plural(case.passes, 'run')}{where}. {ONLY_THE_STATUS}"
        return exited if case.runs else "No run ended."
    what = f"{scene.outcome} ({scene.kind})" if scene.kind else scene.outcome
    if not case.runs:
        return f"{what}{where}."
    others = len(case.runs) - case.failures - case.passes
    other_ways = f", and {others} failed in another way" if others else ""
    return f"{what} in {case.failures} of {plural(len(case.runs), 'run')}{where}{other_ways}."


def sentence(case: Case) -> str:
    module = f" The module is {case.module}." if case.module else ""
    return (case.diagnosis.sentence if case.diagnosis else "") + module


def own_lines(case: Case) -> Iterator[str]:
    assert case.scene
    for frame in list(users_lines(case.scene, case.diagnosis))[:MAX_OWN_LINES]:
        yield f"{frame['file']}:{frame['line']} in {frame['function']}"
        yield f"    {frame.get('source', '')}"


def all_stacks(case: Case) -> list[str]:
    assert case.scene
    return [*stack_lines(case.scene.stacks), *native_lines(case.scene.native)]


def known_lines(case: Case) -> Iterator[str]:
    for family in dict.fromkeys(match.family for match in case.known):
        members = [match for match in case.known if match.family == family]
        if len(members) > 1:
            yield f"It is like {len(members)} bugs that share a mechanism, the {family}:"
        for match in members:
            facts = match.target.facts
            fix = f"Fixed in {match.fixed_in}." if match.fixed_in else "No release fixes it."
            link = facts.url or "We know of no report."
            yield f"{match.target.name} ({match.because}): {facts.title}. {fix} {link}"
            if facts.cause:
                yield f"    {WHOSE_FAULT[facts.cause]}"
            yield from (f"    Its own fix: {cure.about}." for cure in match.cures)
    if not case.known:
        yield "It matches no reproducer in the corpus."


def fit_lines(case: Case) -> Iterator[str]:
    """What the program's releases say of the matches, where they rule one out."""
    fitting, others = (
        ", ".join(match.target.name for match in case.known if match.fits is fits)
        for fits in (True, False)
    )
    if fitting and others:
        yield f"Its releases fit {fitting}, and not {others}."
    elif others:
        yield f"Its releases are not those of {others}, so it may be another bug."


def release_lines(case: Case) -> Iterator[str]:
    if case.releases:
        yield f"{headline(case.releases)}."
        yield from (line for change in case.releases.changes for line in removal_lines(change))
        yield from gap_lines(
            [c for c in case.releases.culprits if case.releases.between or not c.is_jax]
        )
        names_another = any(not each.is_jax for each in case.releases.culprits)
        if (case.releases.between or names_another) and (line := requirement(case.releases)):
            yield f"To avoid it: {line}"
        if cures := [each for each in case.releases.packages if each.direction == "fixed"]:
            constraints = " ".join(filter(None, (each.constraint for each in cures)))
            yield f"With jax as it is, it is {culprit_words(cures)}: {constraints}"
        if left_out := sum(len(change.left_out) for change in case.releases.changes):
            yield f"The list left out {plural(left_out, 'release')} in between."
        if not (case.releases.is_answered or case.releases.between) and case.scene:
            yield f"It failed in the run above, on jax {case.scene.jax}."
        older, newer = case.nearest_good()
        if older or newer:
            yield f"Nearest good release: older {older or 'none'}, newer {newer or 'none'}."


def cure_lines(case: Case) -> Iterator[str]:
    """The cures, the least first. Of a long list, the rest are only counted and named."""
    yield from upgrade_text.intended_lines(case)
    for trial in case.cures:
        yield f"cure: {trial.workaround.about} ({trial.detail})"
        yield f"    {trial.workaround.line}"
    others = [trial for trial in case.trials if trial.result != "cure"]
    if len(others) <= MAX_TRIALS_IN_FULL:
        yield from (
            f"{t.result}: {t.workaround.about}" + f" ({t.detail})" * bool(t.detail) for t in others
        )
        return
    for result in dict.fromkeys(trial.result for trial in others):
        yield f"{result}: {', '.join(t.workaround.name for t in others if t.result == result)}"
