"""The strip of builds that fills in during a bisection, on stderr."""

from collections.abc import Callable
from typing import Self

from rich.live import Live
from rich.text import Text

from jaxrepro.bisect.answer import Answer
from jaxrepro.bisect.lab import Result
from jaxrepro.bisect.readings import evidence_of, value_in
from jaxrepro.releases.table import Build
from jaxrepro.reports.terminal import console
from jaxrepro.units import format_value

_MARKS = {
    "good": ("o", "green"),
    "bad": ("X", "bold red"),
    "other": ("?", "yellow"),
    "not run": (".", "dim"),
}
LEGEND = "o good   X bad   ? neither   . not run"


def strip_of(answer: Answer) -> Text:
    marks = [_MARKS[row.state] for row in answer.rows]
    return Text.assemble(
        f"{answer.rows[0].build.label} ", *marks, f" {answer.rows[-1].build.label}"
    )


class Strip:
    """On a terminal it is redrawn below the log of runs; in a pipe each line carries it."""

    def __init__(self, current: Callable[[], Answer]) -> None:
        self._current, self._err = current, console(stderr=True)
        self._live = Live(
            console=self._err, auto_refresh=False, transient=True, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        if self._err.is_terminal:
            self._live.start()
        self._live.update(strip_of(self._current()), refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        self._err.print(Text.assemble("\n", strip_of(self._current()), (f"   {LEGEND}\n", "dim")))

    def say(self, message: str) -> None:
        self._err.print(message, style="dim")

    def show(self, build: Build, result: Result) -> None:
        answer = self._current()
        value = value_in(result, answer.metric) if answer.metric else None
        what = evidence_of([result]).removesuffix(" 1/1")
        if answer.metric and value is not None:
            what = format_value(answer.metric, value)
        where = f"{build.version} + {build.variant}" if build.variant else build.label
        if self._err.is_terminal:
            self._err.print(f"{where}: {what}")
            self._live.update(strip_of(answer), refresh=True)
        else:
            self._err.print(Text.assemble(strip_of(answer), f"  {where}: {what}"))
