"""What `run` and `time` share: their flags, and a sweep from plan to summary."""

import shlex
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.installations import builds_options, chosen_installations
from jaxrepro.cli.output import check_writable_file, open_store, print_json, say
from jaxrepro.cli.running import (
    mention_shell_variables,
    named_targets,
    running_options,
    spreading_options,
)
from jaxrepro.corpus.facts import OPT_IN_TAGS
from jaxrepro.corpus.targets import Target
from jaxrepro.errors import Trouble, UsageError
from jaxrepro.releases.table import load_table
from jaxrepro.reports.ci import junit_xml, markdown_summary
from jaxrepro.reports.progress import run_with_progress
from jaxrepro.reports.requirement import support_lines
from jaxrepro.reports.summary import print_summary
from jaxrepro.reports.terminal import console, plural
from jaxrepro.reports.timings import print_timings
from jaxrepro.runner.job import Overrides
from jaxrepro.sweep.executor import Executor, open_executor
from jaxrepro.sweep.judge import Judgement, judge
from jaxrepro.sweep.plan import Selection, founding_first, plan_jobs, select_configs, shard_of
from jaxrepro.sweep.pool import Done, NotRun
from jaxrepro.sweep.resume import Remainder, from_scratch, remainder

MAX_REPEAT = 100_000
_FILE = click.Path(path_type=Path, dir_okay=False, readable=False)


def sweep_options(function: Callable[..., int]) -> Callable[..., int]:
    options: list[Callable[[Any], Any]] = [
        click.argument("names", metavar="[TARGET]... [-- ARGS]", nargs=-1),
        click.option(
            "--jax", "spec", metavar="SPEC", help="V, A..B, latest, all, or a comma list."
        ),
        click.option("--python", metavar="PATH", help="Use this interpreter, and install nothing."),
        click.option(
            "--config",
            "configs",
            multiple=True,
            metavar="NAME",
            help="Only this configuration.",
        ),
        click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only what has this tag."),
        click.option(
            "--include", multiple=True, type=click.Choice(OPT_IN_TAGS), help="These as well."
        ),
        spreading_options,
        click.option("--shard", metavar="I/N", help="Only the Ith of N equal parts of the jobs."),
        click.option("--junit", type=_FILE, metavar="FILE", help="Also write JUnit XML."),
        click.option("--markdown", type=_FILE, metavar="FILE", help="Also write a summary."),
        click.option("--resume", is_flag=True, help="Run only what the store does not hold yet."),
        builds_options,
        running_options,
    ]
    for option in reversed(options):
        function = option(function)
    return function


def sweep(
    everything: Callable[[], list[Target]],
    *,
    alone: bool,
    names: tuple[str, ...],
    spec: str | None,
    python: str | None,
    jaxlib: str | None,
    source: str | None,
    configs: tuple[str, ...],
    tags: tuple[str, ...],
    include: tuple[str, ...],
    repeat: int,
    jobs: int | None,
    scheduler: str | None,
    shard: str | None,
    junit: Path | None,
    markdown: Path | None,
    resume: bool,
    shell_command: str | None,
    overrides: Overrides,
    results: Path | None,
    as_json: bool,
) -> int:
    named = named_targets(names, shell_command)
    if overrides.args and not named:
        raise UsageError("There are arguments after `--`, but no script.", "Name it before `--`.")
    targets = named or everything()
    selection = select_configs(targets, configs, tags, include, named_by_user=bool(named))
    planned = plan_jobs(
        selection.chosen,
        chosen_installations(spec, python, overrides, jaxlib, source),
        overrides,
        repeat,
        alone=alone,
    )
    planned = planned if shard is None else shard_of(planned, shard)
    planned = planned if named else founding_first(planned)
    store = open_store(results)
    store.check_writable()
    for file in filter(None, (junit, markdown)):
        check_writable_file(file)
    mention_shell_variables(targets)

    began = time.monotonic()
    anywhere = scheduler is not None
    rest = remainder(store, planned, any_machine=anywhere) if resume else from_scratch(planned)
    with open_executor(store, jobs, scheduler) as executor:
        runs, not_run, interrupted = _sweep(rest, executor, as_json=as_json)
    seconds = time.monotonic() - began
    order = {(t.path, c.name): index for index, (t, c) in enumerate(selection.chosen)}
    runs.sort(key=lambda run: order[run.job.target.path, run.job.config.name])
    support = [] if alone or jaxlib or source or shard or interrupted else _support(runs)
    if junit:
        junit.write_text(junit_xml(runs, not_run), encoding="utf-8")
    if markdown:
        markdown.write_text(markdown_summary(runs, not_run, seconds, support), encoding="utf-8")
    if interrupted:
        say("\nFinished runs are stored. The same command with --resume runs the rest.")
        raise KeyboardInterrupt
    if runs and not as_json:
        show = shlex.join(["jaxrepro", "show", *(["--results", str(results)] if results else [])])
        print_summary(console(), runs, seconds, show)
        if alone:
            print_timings(console(), [run.record for run in runs])
        _mention_left_out(selection)
    for trouble, count in Counter(str(event.trouble) for event in not_run).items():
        say(f"jaxrepro: {plural(count, 'run')} did not happen. {trouble}")
    for line in support:
        click.echo(line, err=as_json)
    if not_run:
        return Trouble.exit_status
    return int(any(judge(run.job.config, run.record) is Judgement.SURPRISE for run in runs))


def _support(runs: list[Done]) -> list[str]:
    """For the user's own script or command, on several releases."""
    if any(run.job.target.is_ours for run in runs) or len({run.record["jax"] for run in runs}) < 2:
        return []
    releases = [release.version for release in load_table().releases]
    return support_lines([run.record for run in runs], releases)


def _sweep(
    rest: Remainder, executor: Executor, *, as_json: bool
) -> tuple[list[Done], list[NotRun], bool]:
    """The runs, the jobs that did not run, and whether Ctrl-C is why."""

    def emit(run: Done, *, reused: bool) -> None:
        runs.append(run)
        if as_json:
            judgement = judge(run.job.config, run.record)
            print_json({**run.record, "judgement": judgement, "reused": reused})

    runs: list[Done] = []
    not_run: list[NotRun] = []
    if rest.done:
        say(f"Resuming: {plural(len(rest.done), 'run')} stored, {len(rest.to_run)} to go.")
    for job, record in rest.done:
        emit(Done(job, record), reused=True)
    try:
        with closing(run_with_progress(executor, rest.to_run, rest.sweep)) as events:
            for event in events:
                if isinstance(event, Done):
                    emit(event, reused=False)
                else:
                    not_run.append(event)
    except KeyboardInterrupt:
        left = Counter(map(id, (*rest.to_run, *(job for job, _ in rest.done))))
        left.subtract([id(run.job) for run in runs] + [id(event.job) for event in not_run])
        for job in {id(job): job for job in rest.to_run}.values():
            not_run += [NotRun(job, Trouble("The sweep was interrupted."))] * left[id(job)]
        return runs, not_run, True
    return runs, not_run, False


def _mention_left_out(selection: Selection) -> None:
    for tag in OPT_IN_TAGS:
        names = [f"{t.name} {c.name}" for t, c in selection.left_out if tag in c.tags]
        if names:
            click.echo(f"Not run, tagged {tag}: {', '.join(names)}.")
            click.echo(f"  To run them, add --include {tag} (with make: ARGS='--include {tag}').")
