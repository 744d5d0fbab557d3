"""The strip of builds that fills in during a bisection, on stderr."""

from collections.abc import Callable

from rich.text import Text

from jaxrepro.diagnose.locate.answer import Answer
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.executors.executor import Done, Event, NotRun
from jaxrepro.run.progress import ProgressLine
from jaxrepro.search.oracles.base import WholeRun, passed
from jaxrepro.search.oracles.number import value_in
from jaxrepro.system.units import format_value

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


class Strip(ProgressLine):
    """A listener that shows the strip, with the latest run beside it."""

    _current: Callable[[], Answer] | None = None

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._current:
            self.err.print(
                Text.assemble("\n", strip_of(self._current()), (f"   {LEGEND}\n", "dim"))
            )

    def start(self, current: Callable[[], Answer]) -> None:
        self._current = current

    def __call__(self, event: Event) -> None:
        super().__call__(event)
        if not isinstance(event, Done | NotRun):
            return
        result = event.record if isinstance(event, Done) else event.trouble
        what, build = WholeRun().describe(result), event.job.installation
        if not self._current:
            self.show(Text(f"{build.label if build else ''}: {what}", "dim"))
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
        self.show(Text.assemble(strip_of(answer), f"  {where}: {what}"))
