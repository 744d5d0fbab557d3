"""Read one test's result from a run, and tell whether two results are the same failure."""

import difflib
from collections.abc import Iterator

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import WHOLE_RUN, Record, TestResult
from jaxrepro.run.tests.logged import result_of_the_run
from jaxrepro.run.verdict.missing_api import lacking_keyword, lacking_name
from jaxrepro.run.verdict.outcome import Verdict
from jaxrepro.run.verdict.signature import ALIKE, message_shape
from jaxrepro.run.verdict.stacks import Frame

MAX_SAID = 200
_PASS = TestResult(outcome=Outcome.PASS, seconds=0)


def _holders(test: str) -> Iterator[str]:
    """Give the ids of the classes, the file and the folders that hold a test, the nearest first."""
    name = test.partition("[")[0]
    while name := name.rpartition("::" if "::" in name else "/")[0]:
        yield name


def reported_as(run: Record, test: str) -> str | None:
    """Give the id under which a run has a test's result: its own, or that of what held it."""
    results = run.get("test_results", {})
    found = next((name for name in (test, *_holders(test)) if name in results), None)
    return found or (WHOLE_RUN if test == WHOLE_RUN or run.get("tests_left") is None else None)


def result_in(run: Record, test: str) -> TestResult | None:
    """Give what became of a test, or None if the run did not have it."""
    if (name := reported_as(run, test)) is None:
        return None
    if "test_results" not in run:
        ending = Verdict(run["outcome"], run["kind"], run["message"])
        return None if ending.outcome is Outcome.PASS else result_of_the_run(ending, run["stacks"])
    return run["test_results"].get(name, _PASS if test == WHOLE_RUN else None)


def passes(result: TestResult | None) -> bool:
    return result is not None and result["outcome"] == Outcome.PASS


def fails(result: TestResult | None) -> bool:
    return result is not None and result["outcome"] not in (Outcome.PASS, Outcome.SKIP)


def is_a_check(result: TestResult) -> bool:
    return result["outcome"] == Outcome.FAIL


def name_lacking(result: TestResult) -> str | None:
    """Give the dotted name, or the function and its keyword, that the error says is not there."""
    keyword = lacking_keyword(message := result.get("message", ""))
    return lacking_name(result.get("kind"), message) or (keyword and "{}({}=)".format(*keyword))


def module_of(frame: Frame) -> str:
    return frame["file"].removeprefix("src/").partition("/")[0].removesuffix(".py")


def frames_of(result: TestResult) -> list[Frame]:
    """Give its frames, without those in which a module only says that it lacks a name."""
    frames = result.get("frames", [])
    return [frame for frame in frames if frame["function"] not in ("getattr", "__getattr__")]


def error_key(result: TestResult) -> tuple[str, ...]:
    """Equal for the tests of one run that have the same error."""
    said, frames = message_shape(result.get("message", "")), frames_of(result)
    if is_a_check(result):  # its text says what was checked, and not what went wrong
        return Outcome.FAIL, said, frames[-1]["file"] if frames else ""
    place = module_of(frames[0]) if frames else ""
    return result["outcome"], result.get("kind", ""), name_lacking(result) or said, place


def are_alike(one: TestResult | None, other: TestResult | None) -> bool:
    """Whether one test ended in the same way twice, allowing for a reworded message."""
    if one is None or other is None or one["outcome"] != other["outcome"]:
        return one is other
    if one["outcome"] != Outcome.ERROR:
        return True
    names = [(name_lacking(each) or "").rpartition(".")[2] for each in (one, other)]
    if any(names):
        return names[0] == names[1]
    first, second = (message_shape(each.get("message", "")) for each in (one, other))
    likeness = difflib.SequenceMatcher(None, first, second).ratio()
    return one.get("kind") == other.get("kind") and likeness >= ALIKE


def error_text(result: TestResult) -> str:
    """Say in one line how a test failed."""
    lines = filter(None, map(str.strip, result.get("message", "").splitlines()))
    said = next(lines, "").partition(" (<env>")[0]
    said = said if len(said) <= MAX_SAID else f"{said[:MAX_SAID]}..."
    kind, outcome = result.get("kind"), result["outcome"]
    if outcome in (Outcome.HANG, Outcome.CRASH):
        kind = f"{outcome} ({kind})" if kind else outcome
    elif kind and kind.isdigit():
        kind = f"exit status {kind}"
    return ": ".join(filter(None, (kind or outcome, said)))
