"""How alike two failures are, by their diagnoses, messages and native functions. Pure."""

import difflib
import re

from jaxrepro.corpus.facts import Facts
from jaxrepro.endings import SPINS, STANDSTILLS, Outcome
from jaxrepro.triage.diagnosis import Scene, diagnose
from jaxrepro.triage.distinctive_frames import PER_THREAD, distinctive_functions
from jaxrepro.verdict.outcome import DURING_EXIT
from jaxrepro.verdict.signature import message_shape

SAME_MESSAGE = 0.85
SAME_FUNCTIONS, SAME_CALLERS = 0.6, 0.75
MIN_WORDS, MIN_WORDS_WITH_OPERATIONS = 4, 2
_WORD = re.compile(r"[A-Za-z_]{2,}")  # a failed check is often one dotted name
_ATTRIBUTE = re.compile(r"has no attribute '?(\w+)")
# What a message gains from the way that it came out, and from how its arrays were made.
_WRAPPING = re.compile(
    r"\b[A-Z_]{5,}: |Buffer Definition Event: |Error dispatching computation: |, weak_type=True"
)

Likeness = tuple[float, str]  # a score, and the reason for it
UNLIKE: Likeness = 0, ""


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _library_functions(scene: Scene) -> set[str]:
    frames = (frame for stack in scene.stacks for frame in stack["frames"])
    return {frame["function"] for frame in frames if "source" not in frame}


def _said(scene: Scene) -> str:
    return message_shape(_WRAPPING.sub("", scene.message.removeprefix(DURING_EXIT)))


def _by_message(ours: Scene, theirs: Scene, facts: Facts) -> Likeness | None:
    """None if the messages say too little to go by."""
    said = [_said(ours), _said(theirs)]
    # Under jit it is a tracer that lacks the attribute, and else an array.
    if (lacked := _ATTRIBUTE.search(said[0])) and (theirs_lacked := _ATTRIBUTE.search(said[1])):
        return (1, "the same missing attribute") if lacked[1] == theirs_lacked[1] else UNLIKE
    has_operations = ours.outcome == Outcome.ERROR and facts.operations
    least = MIN_WORDS_WITH_OPERATIONS if has_operations else MIN_WORDS
    words = min(len(_WORD.findall(text)) for text in said)
    if ours.outcome not in (Outcome.CRASH, Outcome.ERROR) or words < least:
        return None
    ratio = difflib.SequenceMatcher(None, said[0], said[1]).ratio()
    return (ratio, "the same message") if ratio >= SAME_MESSAGE else UNLIKE


def _share_further_in(shallow: Scene, deep: Scene) -> float:
    """The share of one stack's innermost functions that are anywhere in the other."""
    inner, whole = distinctive_functions(shallow), distinctive_functions(deep, per_thread=None)
    return len(inner & whole) / max(len(inner), PER_THREAD // 2)


def _by_functions(ours: Scene, theirs: Scene) -> Likeness | None:
    shared = _overlap(distinctive_functions(ours), distinctive_functions(theirs))
    # A thread that spins is caught at another depth each time.
    is_spinning = ours.kind in SPINS
    nested = is_spinning and max(_share_further_in(ours, theirs), _share_further_in(theirs, ours))
    if shared >= SAME_FUNCTIONS or nested >= SAME_CALLERS:
        return max(shared, SAME_FUNCTIONS), "the same native functions"
    return None


def likeness(ours: Scene, theirs: Scene, facts: Facts) -> Likeness:
    """`theirs` is a failure of the reproducer that has these facts."""
    # Where the timeout has to decide, a deadlock is called "waiting".
    same_kind = ours.kind == theirs.kind or {ours.kind, theirs.kind} == set(STANDSTILLS)
    if ours.outcome != theirs.outcome or not (same_kind or ours.outcome == Outcome.CRASH):
        return UNLIKE
    one, other = diagnose(ours), diagnose(theirs)
    if any(each and each.specific for each in (one, other)):
        same = one and other and one.pattern == other.pattern
        # Several bugs can share a diagnosis. The one reached through the same calls goes first.
        closeness = _overlap(_library_functions(ours), _library_functions(theirs))
        return (1 + closeness, "the same diagnosis") if same else UNLIKE
    if found := _by_message(ours, theirs, facts) or _by_functions(ours, theirs):
        return found
    for sign in facts.signs:
        if one and one.pattern == sign.diagnosis and ours.shows(sign) and theirs.shows(sign):
            return 0.5, sign.says
    return UNLIKE
