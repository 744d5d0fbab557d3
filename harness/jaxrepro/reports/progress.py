"""Progress on stderr: a line for each install and run, and on a terminal a bar below them."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from jaxrepro.reports.terminal import STYLES, console
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import config_label, describe
from jaxrepro.sweep.executor import Executor
from jaxrepro.sweep.judge import Judgement, judge
from jaxrepro.sweep.pool import Done, Event, Installing, Notice, NotRun

_SUFFIXES = {Judgement.KNOWN: ", a known bug", Judgement.SURPRISE: ", UNEXPECTED"}


class SweepProgress:
    def __init__(self, total: int) -> None:
        self._err, self._total, self._finished = console(stderr=True), total, 0
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=self._err,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not self._err.is_terminal,
        )
        self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._err.is_terminal:
            self._bar.stop()

    def show(self, event: Event) -> None:
        if isinstance(event, Installing):
            self._err.print(f"installing {event.spec.title}", style="dim")
            return
        if isinstance(event, Notice):
            self._err.print(event.text)
            return
        self._finished += 1
        self._bar.advance(self._task)
        if isinstance(event, Done):
            record = event.record
            judgement = judge(event.job.config, record)
            self._err.print(
                Text.assemble(
                    f"[{self._finished:>{len(str(self._total))}}/{self._total}] ",
                    f"{record['jax'] or 'no jax':<8} {record['wall_s']:5.1f} s  ",
                    f"{record['repro']} {config_label(record)}: ",
                    (describe(record) + _SUFFIXES.get(judgement, ""), STYLES[judgement]),
                )
            )


def run_with_progress(
    executor: Executor, jobs: Sequence[Job], sweep: str | None = None
) -> Generator[Done | NotRun, None, None]:
    with SweepProgress(len(jobs)) as progress, closing(executor.run(jobs, sweep)) as events:
        for event in events:
            progress.show(event)
            if isinstance(event, Done | NotRun):
                yield event
