"""How alike two failures are, by their diagnoses, messages and native functions. Pure."""

from jaxrepro.diagnose.known_bugs.diagnosis import Scene, diagnose
from jaxrepro.diagnose.known_bugs.distinctive_frames import PER_THREAD, distinctive_functions
from jaxrepro.diagnose.known_bugs.messages import KnownMessage
from jaxrepro.programs.endings import SPINS, STANDSTILLS, Outcome
from jaxrepro.programs.facts import Facts

SAME_FUNCTIONS, SAME_CALLERS = 0.6, 0.75

Likeness = tuple[float, str]  # a score, and the reason for it
UNLIKE: Likeness = 0, ""


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _library_functions(scene: Scene) -> set[str]:
    frames = (frame for stack in scene.stacks for frame in stack["frames"])
    return {frame["function"] for frame in frames if "source" not in frame}


def _by_message(ours: Scene, theirs: Scene) -> Likeness | None:
    """Compare two failures by their messages. None if those say too little to go by."""
    known = KnownMessage.of(theirs.message)
    if ours.outcome not in (Outcome.CRASH, Outcome.ERROR) or known is None:
        return None
    if known.is_in(ours.message):
        return 1, "the same message"
    return UNLIKE if KnownMessage.of(ours.message) else None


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
    """Score how alike two failures are. `theirs` is of the reproducer that has these facts."""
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
    if found := _by_message(ours, theirs) or _by_functions(ours, theirs):
        return found
    for sign in facts.signs:
        if (
            one
            and one.pattern == sign.diagnosis
            and ours.part_with(sign)
            and theirs.part_with(sign)
        ):
            return 0.5, sign.says
    return UNLIKE
