"""What an exception says of its own cause."""

from collections.abc import Iterator, Sequence

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import Record
from jaxrepro.run.verdict.missing_api import lacking_keyword, lacking_name


def may_repeat_exactly(run: Record) -> bool:
    """Whether it is of a sort that follows from the code, and not from timing or from values."""
    kind, message = run["kind"], run["message"]
    is_of_the_code = (
        run.get("jax_frames") or lacking_name(kind, message) or lacking_keyword(message)
    )
    return run["outcome"] is Outcome.ERROR and bool(is_of_the_code)


def repeats_exactly(runs: Sequence[Record]) -> bool:
    """Whether several runs have all raised one such exception, in the very same words and place."""
    return len(runs) > 1 and all(
        may_repeat_exactly(run)
        and (run["message"], run["stacks"]) == (runs[0]["message"], runs[0]["stacks"])
        for run in runs
    )


def _modules_in(run: Record) -> Iterator[str]:
    for stack in sorted(run["stacks"], key=lambda each: not each.get("culprit")):
        for frame in stack["frames"]:
            if "source" not in frame and not frame["file"].startswith(("python3", "<")):
                yield frame["file"].partition("/")[0].removesuffix(".py")


def libraries_in(run: Record) -> list[str]:
    """List the top-level modules in the stacks but for jax's, the innermost first."""
    return [name for name in dict.fromkeys(_modules_in(run)) if name not in ("jax", "jaxlib")]


def modules_named_by(run: Record) -> Iterator[str]:
    """Give the top-level modules that a failure points at, the likeliest first."""
    if name := lacking_name(run["kind"], run["message"]):
        yield name.partition(".")[0]
    if run.get("jax_frames"):
        yield "jax"
    yield from _modules_in(run)
