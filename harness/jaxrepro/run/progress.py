"""Show progress on stderr: one updating line on a terminal, and else a line for each event."""

import time
from typing import Self

from rich.live import Live
from rich.text import Text

from jaxrepro.run.executors.executor import Done, Ended, Event, Notice
from jaxrepro.run.record import NO_JAX, config_label, describe
from jaxrepro.run.sweep.judge import Judgement, judge
from jaxrepro.system.terminal import console

STYLES = {
    Judgement.HEALTHY: "green",
    Judgement.KNOWN: "yellow",
    Judgement.SKIPPED: "dim",
    Judgement.SURPRISE: "bold red",
}
_SUFFIXES = {Judgement.KNOWN: ", a known bug", Judgement.SURPRISE: ", UNEXPECTED"}


class ProgressLine:
    """A listener that shows notices. Use it in a `with`, which takes the line away at the end."""

    def __init__(self) -> None:
        self.err = console(stderr=True)
        self._began, self._text = time.monotonic(), Text()
        self._live = Live(
            get_renderable=self._line,
            console=self.err,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=1,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def _line(self) -> Text:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        line = Text.assemble((f"{minutes}:{seconds:02}  ", "dim"), self._text)
        line.truncate(self.err.width - 1, overflow="ellipsis")
        return line

    def show(self, text: Text) -> None:
        if not self.err.is_terminal:
            self.err.print(text)
            return
        self._text = text
        self._live.start()
        self._live.refresh()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice) and event.is_progress:
            self.show(Text(event.text, "dim"))
        elif isinstance(event, Notice):
            self.err.print(event.text, style="dim")


class RunLog(ProgressLine):
    """It also shows each run. With `judged`, a run is held against what its script states."""

    def __init__(self, *, judged: bool = True) -> None:
        super().__init__()
        self._judged, self._total, self._finished = judged, 0, 0

    def expect(self, total: int) -> None:
        self._total = total

    def __call__(self, event: Event) -> None:
        super().__call__(event)
        self._finished += isinstance(event, Ended)
        if not isinstance(event, Done):
            return
        record, judgement = event.record, judge(event.job.config, event.record)
        count = (
            f"{self._finished:>{len(str(self._total))}}/{self._total}"
            if self._total
            else self._finished
        )
        # In a comparison of tests, a run with failures is no surprise.
        is_judged = self._judged and not event.job.overrides.tests.past_failures
        suffix = _SUFFIXES.get(judgement, "") if is_judged else ""
        what = f"{record['repro']} {config_label(record)}"
        what = "a stand-in" if event.job.is_a_stand_in else what
        self.show(
            Text.assemble(
                f"[{count}] {record['jax'] or NO_JAX:<8} {record['wall_s']:5.1f} s  ",
                f"{what}: ",
                (describe(record) + suffix, STYLES[judgement] if is_judged else "dim"),
            )
        )
