"""What a reduction came to, as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from jaxrepro.reduce.reducer import Reduction
from jaxrepro.run.privacy.scrub import printable


def reduction_lines(answer: Reduction) -> Iterator[str]:
    if answer.script is None:
        yield from map(printable, ["Nothing was written.", *answer.notes])
        return
    yield (
        f"{answer.script}: {answer.lines} lines, from {answer.lines_before}, "
        f"in {answer.runs} runs and {answer.seconds:.0f} s."
    )
    if answer.rate:
        before = (
            "; the program did in {} of {}".format(*answer.rate_before)
            if answer.rate_before
            else ""
        )
        yield printable(f"It ends in: {answer.signature}")
        yield f"It did so in {answer.rate[0]} of {answer.rate[1]} fresh runs{before}."
    if answer.module and not answer.module_is_whole:
        yield f"{answer.module}: its module, without its large constants, which may be your data."
    elif answer.module:
        yield f"{answer.module}: its module, which shows the bug without the script."
    if answer.holds_data:
        yield "The script holds numbers from your data. Look at them before you share it."
    if answer.secrets:
        yield (
            f"The script reads {', '.join(answer.secrets)} from the environment, in place of "
            "secrets of yours. Its runs had the real ones."
        )
    yield from (printable(f"Note: {note}") for note in answer.notes)


def _share(rate: tuple[int, int] | None) -> dict[str, int] | None:
    return {"failed": rate[0], "runs": rate[1]} if rate else None


def reduction_json(answer: Reduction) -> dict[str, Any]:
    return {
        "script": answer.script and str(answer.script.absolute()),
        "module": answer.module and str(answer.module.absolute()),
        "lines_before": answer.lines_before,
        "lines": answer.lines,
        "runs": answer.runs,
        "seconds": answer.seconds,
        "symptom": answer.symptom,
        "signature": answer.signature,
        "rate_before": _share(answer.rate_before),
        "rate": _share(answer.rate),
        "holds_data": answer.holds_data,
        "secrets": answer.secrets,
        "finished": answer.is_finished,
        "notes": answer.notes,
    }
