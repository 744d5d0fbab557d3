"""The strip of builds that fills in during a bisection, on stderr."""

from collections.abc import Callable
from typing import Self

from rich.live import Live
from rich.text import Text

from jaxrepro.bisect.answer import Answer
from jaxrepro.releases.table import Build
from jaxrepro.reports.terminal import console
from jaxrepro.search.oracles.base import WholeRun, passed
from jaxrepro.search.oracles.number import value_in
from jaxrepro.sweep.executor import Done, Event, Notice, NotRun
from jaxrepro.units import format_value

_MARKS = {
    "good": ("o", "green"),
    "bad": ("X", "bold red"),
    "other": ("?", "yellow"),
    "undecided": ("~", "yellow"),
    "not run": (".", "dim"),
}
LEGEND = "o good   X bad   ? neither   ~ undecided   . not run"


def strip_of(answer: Answer) -> Text:
    marks = [_MARKS[row.state] for row in answer.rows]
    return Text.assemble(
        f"{answer.rows[0].build.label} ", *marks, f" {answer.rows[-1].build.label}"
    )


class Strip:
    """A listener. On a terminal it is redrawn below the log of runs; in a pipe each line has it."""

    def __init__(self) -> None:
        self._err = console(stderr=True)
        self._current: Callable[[], Answer] | None = None
        self._live = Live(
            console=self._err, auto_refresh=False, transient=True, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._current:
            self._err.print(
                Text.assemble("\n", strip_of(self._current()), (f"   {LEGEND}\n", "dim"))
            )

    def start(self, current: Callable[[], Answer]) -> None:
        self._current = current
        if self._err.is_terminal:
            self._live.start()
        self._live.update(strip_of(current()), refresh=True)

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._err.print(event.text, style="dim")
        if not isinstance(event, Done | NotRun):
            return
        result = event.record if isinstance(event, Done) else event.trouble
        what, build = WholeRun().describe(result), event.job.installation
        if not self._current:
            self._err.print(f"{build.label if build else ''}: {what}", style="dim")
            return
        answer = self._current()
        assert isinstance(build, Build)
        if answer.metric and (value := value_in(result, answer.metric)) is not None:
            what = format_value(answer.metric, value)
        elif answer.output and passed(result):
            what = next((row.evidence for row in answer.rows if row.build == build), "exited 0")
        where = (
            f"{build.version} + {build.variant}"
            if build.variant and not build.exact_python
            else build.label
        )
        if self._err.is_terminal:
            self._err.print(f"{where}: {what}")
            self._live.update(strip_of(answer), refresh=True)
        else:
            self._err.print(Text.assemble(strip_of(answer), f"  {where}: {what}"))
