"""`jaxrepro triage`"""

import functools
import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.installations import one_installation, one_installation_options
from jaxrepro.cli.output import open_store, print_json, say
from jaxrepro.cli.running import (
    RunsSomething,
    command_as_typed,
    mention_shell_variables,
    one_target,
    running_options,
)
from jaxrepro.corpus.source import read_source
from jaxrepro.endings import Outcome
from jaxrepro.errors import UsageError
from jaxrepro.paths import write_atomically
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import load_table
from jaxrepro.reports import triage_text as text
from jaxrepro.reports.bisect_answer import change_json
from jaxrepro.reports.triage_report import report_markdown, write_archive
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.triage.case import Case, Step
from jaxrepro.triage.handover import write_handover
from jaxrepro.triage.observe import Observer
from jaxrepro.triage.procedure import Triage
from jaxrepro.triage.stuck_job import examine_job

DEFAULT_TIMEOUT_S = 60.0  # a hang that only the timeout can call is paid for many times over
INTERRUPTED = 130


def _announce(case: Case, show: Callable[[str], None], step: Step) -> None:
    def section(title: str, lines: Iterable[str]) -> None:
        show("\n".join([click.style(title, bold=True), *(f"  {line}" for line in lines if line)]))

    if step == "where" and case.scene:
        section(
            "Where",
            [text.sentence(case), case.scene.message.partition("\n")[0], *text.own_lines(case)],
        )
    elif step == "rate":
        section("What happens", [text.what_happens(case)])
    elif step == "known":
        section("Is it known?", text.known_lines(case))
    elif step == "releases":
        section("Which releases", text.release_lines(case))
    elif step == "trial":
        if len(case.trials) == 1:
            section("What cures it", [])
        show("\n".join(f"  {line}" for line in text.trial_lines(case.trials[-1])))


def _as_json(case: Case, report: Path, archive: Path | None) -> dict[str, Any]:
    older, newer = case.nearest_good()
    run = case.failure or (
        case.runs[-1] if case.runs else asdict(case.scene) if case.scene else None
    )
    return {
        "run": run,
        "summary": text.what_happens(case),
        "runs": len(case.runs),
        "failures": case.failures,
        "diagnosis": text.sentence(case) or None,
        "pattern": case.diagnosis.pattern if case.diagnosis else None,
        "module": case.module,
        "known": [match.target.name for match in case.known],
        "changes": [change_json(change) for change in case.releases.changes]
        if case.releases
        else [],
        "nearest_good": {"older": older, "newer": newer},
        "workarounds": [trial.workaround.line for trial in case.cures],
        "tried": {trial.workaround.name: trial.result for trial in case.trials},
        "notes": case.notes,
        "report": str(report.absolute()),
        "archive": str(archive.absolute()) if archive else None,
    }


def _new_report_path(out: Path) -> Path:
    """An earlier report, which the user may have edited, is never replaced."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise UsageError(
            f"Cannot write to {out}: {error.strerror}.", "Name another folder with --out."
        ) from error
    names = (
        out / ("report.md" if number == 1 else f"report-{number}.md")
        for number in itertools.count(1)
    )
    return next(path for path in names if not path.exists())


@click.command("triage", cls=RunsSomething)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@one_installation_options
@click.option(
    "--pid", type=click.IntRange(1), help="Look at a job that is stuck, and leave it running."
)
@click.option(
    "--out", type=click.Path(path_type=Path), default="triage", show_default=True, metavar="DIR"
)
@click.option("--archive", is_flag=True, help="Also write an archive with HLO dumps and full logs.")
@click.option(
    "--repeat",
    type=click.IntRange(1),
    help="Passes that make it healthy.  [default: 10, or as many as take a minute]",
)
@click.option(
    "--releases", metavar="SPEC", default="all", show_default=True, help="Those to search, or none."
)
@click.option(
    "--workarounds/--no-workarounds", default=True, help="Try the catalogue of workarounds."
)
@click.option(
    "--max-time", type=click.FloatRange(1, 10**6), default=900, show_default=True, metavar="SECONDS"
)
@running_options
def command(
    name: str | None,
    python: str | None,
    version: str | None,
    pid: int | None,
    config: str | None,
    out: Path,
    archive: bool,
    repeat: int | None,
    releases: str,
    workarounds: bool,
    max_time: float,
    shell_command: str | None,
    overrides: Overrides,
    results: Path | None,
    as_json: bool,
) -> int:
    """Diagnose a hang or crash, find the releases and a cure, and write a report to file.

    A run that is not deadlocked is called a hang 60 s after it last printed, logged or saved
    anything, or else at --timeout.
    Nothing is sent anywhere.
    """
    show: Callable[[str], None] = say if as_json else click.echo
    status, job = 0, None
    if pid is not None:
        if name or shell_command or python or version or archive:
            raise UsageError("--pid looks at a job as it is, and runs nothing.", "Give it alone.")
        case = examine_job(pid)
        report = _new_report_path(out)
        steps: tuple[Step, ...] = ("rate", "where", "known")
        for step in steps:
            _announce(case, show, step)
    else:
        target, chosen = one_target(name, shell_command, config)
        installation = one_installation(version, python, overrides)
        if not (overrides.timeout_s or chosen.timeout or target.is_ours):
            overrides = replace(overrides, timeout_s=DEFAULT_TIMEOUT_S, waits_while_advancing=True)
        job = Job(
            target, installation if target.facts.uses_jax or python else None, chosen, overrides
        )
        searched = [] if releases == "none" else select(load_table(), releases)
        (store := open_store(results)).check_writable()
        report = _new_report_path(out)
        mention_shell_variables([target])
        case = Case(target.name, read_source(target.path) if target.path else None)
        announce, deadline = functools.partial(_announce, case, show), time.monotonic() + max_time
        try:
            Triage(case, job, store, searched, repeat, workarounds, deadline, announce, say).run()
            status = int(not case.runs or case.runs[-1]["outcome"] == Outcome.SKIP)
        except KeyboardInterrupt:
            case.notes.append("The triage was interrupted, so this is incomplete.")
            status = INTERRUPTED

    markdown, bundle = report_markdown(case, command_as_typed()), None
    write_atomically(report, markdown)
    if job:
        write_handover(report, case, job)
    if archive and job:
        bundle = report.with_suffix(".tar.gz")
        with tempfile.TemporaryDirectory(prefix="jaxrepro-") as dumps:
            log = "" if status else Observer(job, threading.Event(), say).log_and_dump(Path(dumps))
            write_archive(bundle, case, markdown, log, Path(dumps))
    for note in case.notes:
        show(f"Note: {note}")
    heading = "The report, with every stack" if case.scene else "Nothing to file. What was run"
    show(f"{heading}: {report}" + (f", and {bundle}" if bundle else ""))
    if as_json:
        print_json(_as_json(case, report, bundle))
    return status
