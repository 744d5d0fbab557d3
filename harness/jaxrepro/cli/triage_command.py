"""`jaxrepro triage`"""

import itertools
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.main import INTERRUPTED
from jaxrepro.cli.output import print_json, say, say_notices
from jaxrepro.cli.running import (
    RunsSomething,
    command_as_typed,
    jobs_option,
    max_time_option,
    mention_shell_variables,
    one_installation_options,
    one_target,
    running_options,
    tolerance_option,
)
from jaxrepro.endings import Outcome
from jaxrepro.errors import JaxreproError, UsageError
from jaxrepro.paths import write_atomically
from jaxrepro.reports import triage_text as text
from jaxrepro.reports.progress import RunLog
from jaxrepro.reports.triage_json import triage_json
from jaxrepro.reports.triage_report import report_markdown, write_archive
from jaxrepro.reports.upgrade_text import cause_lines, side_lines, symptom_lines
from jaxrepro.triage.case import Case, Step
from jaxrepro.triage.handover import write_handover
from jaxrepro.triage.stuck_job import examine_job
from jaxrepro.workflows.triage import DEFAULT_MAX_TIME_S, TriageRequest, triage


def _announce(show: Callable[[str], None], case: Case, step: Step) -> None:
    def section(title: str, lines: Iterable[str]) -> None:
        if body := [f"  {line}" for line in lines if line]:
            show("\n".join([click.style(title, bold=True), *body]))

    if step == "symptom" and case.upgrade:
        section("The symptom", symptom_lines(case.upgrade))
    elif step == "cause" and case.upgrade:
        section("Where it begins", cause_lines(case, case.upgrade))
    elif step == "side" and case.upgrade:
        section("jax or XLA", side_lines(case, case.upgrade))
    elif step == "where" and case.scene:
        section(
            "Where",
            [text.sentence(case), case.scene.message.partition("\n")[0], *text.own_lines(case)],
        )
    elif step == "rate":
        section("What happens", [text.what_happens(case)])
    elif step == "known":
        section("Is it known?", text.known_lines(case))
    elif step == "family":
        section("Which known bug", text.fit_lines(case))
    elif step == "releases":
        section(
            "Which package" if case.releases and case.releases.between else "Which releases",
            text.release_lines(case),
        )
    elif step == "trials" and case.trials:
        section("What cures it", text.cure_lines(case))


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


def _reduce(request: TriageRequest, case: Case, out: Path, show: Callable[[str], None]) -> None:
    # Most triages reduce nothing, and need not wait for these.
    from jaxrepro.reports.reduction import reduction_lines
    from jaxrepro.workflows.reduce import reduce_after_triage

    try:
        reduction = reduce_after_triage(request, case, out, say_notices)
        lines, case.interrupted = list(reduction_lines(reduction)), reduction.interrupted
    except JaxreproError as error:  # the report is still worth writing
        lines = [error.cause, error.next_step]
    show("\n  ".join([click.style("A short script", bold=True), *lines]))


@click.command("triage", cls=RunsSomething)
@click.argument("name", metavar="[TARGET] [-- ARGS]", required=False)
@one_installation_options
@click.option(
    "--good",
    metavar="A",
    help="Where it worked: a release, an environment, or a requirements or lock file.",
)
@click.option(
    "--bad", metavar="B", help="Where it is wrong, slower or broken.  [default: your environment]"
)
@tolerance_option
@click.option(
    "--pid", type=click.IntRange(1), help="Look at a job that is stuck, and leave it running."
)
@click.option(
    "--out", type=click.Path(path_type=Path), default="triage", show_default=True, metavar="DIR"
)
@click.option("--archive", is_flag=True, help="Also write an archive with HLO dumps and full logs.")
@click.option(
    "--reduce", "shorten", is_flag=True, help="Also reduce it to a short script, for the report."
)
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
@max_time_option(DEFAULT_MAX_TIME_S)
@jobs_option
@running_options
def command(
    name: str | None,
    shell_command: str | None,
    pid: int | None,
    out: Path,
    archive: bool,
    shorten: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Diagnose a failure, find the releases and a cure, and write a report to file.

    With --good it also finds changed output, a slowdown or more memory, and the package behind it.
    TARGET is a script, a notebook or the Markdown of a bug report.

    A run that is not deadlocked is called a hang 60 s after it last printed, logged or saved
    anything, or else at --timeout.
    Nothing is sent anywhere.
    """
    show: Callable[[str], None] = say if as_json else click.echo
    with tempfile.TemporaryDirectory(prefix="jaxrepro-") as dumps:
        if pid is not None:
            if (
                name
                or shell_command
                or flags["python"]
                or flags["version"]
                or flags["good"]
                or flags["bad"]
                or archive
                or shorten
            ):
                raise UsageError(
                    "--pid looks at a job as it is, and runs nothing.", "Give it alone."
                )
            case, report = examine_job(pid), _new_report_path(out)
            for step in ("rate", "where", "known"):
                _announce(show, case, step)
        else:
            target = one_target(name, shell_command)
            request = TriageRequest(target=target, dumps=Path(dumps) if archive else None, **flags)
            report = _new_report_path(out)
            mention_shell_variables([target])
            case = triage(request, RunLog(judged=False), partial(_announce, show))
            has_a_symptom = case.scene or (case.upgrade and case.upgrade.symptom)
            if shorten and has_a_symptom and not case.interrupted:
                _reduce(request, case, report.with_suffix(".py"), show)
        write_atomically(report, markdown := report_markdown(case, command_as_typed()))
        write_handover(report, case)
        if bundle := report.with_suffix(".tar.gz") if archive else None:
            write_archive(bundle, case, markdown, Path(dumps))
    for note in case.notes:
        show(f"Note: {note}")
    found = case.upgrade
    heading = "The report" if found and found.symptom else "Nothing to file. What was run"
    heading = "The report, with every stack" if case.scene else heading
    show(f"{heading}: {report}" + (f", and {bundle}" if bundle else ""))
    if as_json:
        files = {"report": str(report.absolute()), "archive": bundle and str(bundle.absolute())}
        print_json(triage_json(case) | files)
    has_answer = case.scene or (case.runs and case.runs[-1]["outcome"] is not Outcome.SKIP)
    return (
        INTERRUPTED
        if case.interrupted
        else int(not (found.symptom or found.are_alike if found else has_answer))
    )
