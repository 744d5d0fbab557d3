"""Progress on stderr: a line for each install and run, and on a terminal a bar below them."""

from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from jaxrepro.reports.terminal import STYLES, console
from jaxrepro.runner.record import config_label, describe
from jaxrepro.sweep.executor import Done, Event, Notice
from jaxrepro.sweep.judge import Judgement, judge

_SUFFIXES = {Judgement.KNOWN: ", a known bug", Judgement.SURPRISE: ", UNEXPECTED"}


class RunLog:
    """A listener. With `judged`, each run is held against what its script states."""

    def __init__(self, *, judged: bool = True) -> None:
        self._err, self._judged = console(stderr=True), judged
        self._total = self._finished = 0
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self._bar = Progress(
            *columns, console=self._err, transient=True, refresh_per_second=2, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.tasks:
            self._bar.stop()

    def expect(self, total: int) -> None:
        self._total = total
        if self._err.is_terminal:
            self._bar.add_task("", total=total)
            self._bar.start()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._err.print(event.text, style="dim")
            return
        self._finished += 1
        for task in self._bar.task_ids:
            self._bar.advance(task)
        if isinstance(event, Done):
            record, judgement = event.record, judge(event.job.config, event.record)
            count = f"{self._finished:>{len(str(self._total))}}" + f"/{self._total}" * bool(
                self._total
            )
            ending = describe(record) + _SUFFIXES.get(judgement, "") * self._judged
            self._err.print(
                Text.assemble(
                    f"[{count}] {record['jax'] or 'no jax':<8} {record['wall_s']:5.1f} s  ",
                    f"{record['repro']} {config_label(record)}: ",
                    (ending, STYLES[judgement] if self._judged else "dim"),
                )
            )
