"""`jaxrepro watch`"""

from typing import Any

import click
from rich.console import Console

from jaxrepro.cli.causes_text import print_causes
from jaxrepro.cli.finding_text import finding_text
from jaxrepro.cli.main import INTERRUPTED
from jaxrepro.cli.output import json_option, print_json, results_option, say, say_why_it_stopped
from jaxrepro.cli.running import (
    max_time_option,
    mention_shell_variables,
    named_targets,
    spreading_options,
)
from jaxrepro.diagnose.triage.as_json import triage_json
from jaxrepro.run.privacy.scrub import printable
from jaxrepro.run.progress import RunLog
from jaxrepro.system.errors import Trouble
from jaxrepro.system.terminal import console
from jaxrepro.track.release_day.report import Report
from jaxrepro.track.release_day.watch import DEFAULT_MAX_TIME_S, Watch, WatchRequest, watch
from jaxrepro.track.release_day.words import other_changes, part_lines, report_objects, verdict


def _print_findings(out: Console, report: Report) -> None:
    print_causes(out, report.causes)
    for heading, lines in other_changes(report).items():
        out.print(heading, style="bold")
        out.print("".join(f"   {printable(line)}\n" for line in lines))


def _print_scope(out: Console, report: Report) -> None:
    for name, part in report.parts.items():
        out.print(printable("\n   ".join(part_lines(name, part))))
    out.print(verdict(report), style="bold")


def _print_objects(report: Report, answer: Watch) -> None:
    for line in report_objects(report):
        config = (line["config"] or "").partition(" ")[0]
        case = answer.cases.get((line["repro"], config, report.new))
        print_json(line | {"triage": case and triage_json(case)})


def _status(answer: Watch) -> int:
    if isinstance(answer.stopped_by, KeyboardInterrupt):
        return INTERRUPTED
    if any(report.worse for report in answer.reports):
        return 1
    parts = (part for report in answer.reports for part in report.parts.values())
    has_doubt = answer.stopped_by or any(part.tally.undone for part in parts)
    return Trouble.exit_status if has_doubt else 0


@click.command("watch")
@click.argument("names", metavar="[TARGET]...", nargs=-1)
@click.option(
    "--library",
    "libraries",
    multiple=True,
    metavar="NAME[==VERSION]",
    help="Run only these libraries' tests, and any TARGET. Repeatable, or `all`.",
)
@click.option("--jax", "spec", metavar="SPEC", help="Treat these as new.  [default: those not run]")
@click.option(
    "--builds", "source", metavar="DIR|URL", help="Treat the newest of these wheels as new."
)
@click.option("--refresh/--no-refresh", default=True, help="First look for new releases.")
@click.option(
    "--triage/--no-triage", "explains", default=True, help="Triage the scripts that jax made worse."
)
@max_time_option(DEFAULT_MAX_TIME_S)
@spreading_options
@results_option
@json_option
def command(names: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Run libraries' tests, the corpus and the benchmarks on each new release and the one before.

    Each new failure gets its cause. Exits 1 on a new failure, a returned bug or a slowdown.
    If it is cut short, the same command goes on where it stopped.
    """
    request = WatchRequest(targets=named_targets(names, None), **flags)
    mention_shell_variables(request.targets)
    with RunLog() as log:
        answer = watch(request, log)
    if not answer.reports:
        say(f"Nothing is new: the newest release is {answer.newest}, and it has been run.")
    for (name, config, new), case in answer.cases.items() if not as_json else ():
        click.secho(f"{name} {config}, on jax {new}", bold=True)
        click.echo(finding_text(case) + "\n")
    for report in answer.reports:
        _print_objects(report, answer) if as_json else _print_findings(console(), report)
        _print_scope(console(stderr=as_json), report)
    say_why_it_stopped(answer.stopped_by, "The same command goes on from here.")
    return _status(answer)
