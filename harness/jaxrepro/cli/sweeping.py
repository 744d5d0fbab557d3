"""What `run` and `time` share: their flags, and a sweep from plan to summary."""

import shlex
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from jaxrepro.cli.output import open_store, print_json, say
from jaxrepro.cli.places import builds_options, chosen_places
from jaxrepro.cli.running import (
    mention_shell_variables,
    named_targets,
    running_options,
)
from jaxrepro.corpus.facts import OPT_IN_TAGS
from jaxrepro.corpus.targets import Target
from jaxrepro.errors import Trouble, UsageError
from jaxrepro.reports.progress import SweepProgress
from jaxrepro.reports.summary import print_summary
from jaxrepro.reports.terminal import console, plural
from jaxrepro.reports.timings import print_timings
from jaxrepro.runner.job import Overrides
from jaxrepro.store.files import Store
from jaxrepro.sweep.judge import Judgement, judge
from jaxrepro.sweep.plan import Selection, plan_jobs, select_configs
from jaxrepro.sweep.pool import Done, NotRun, Pool
from jaxrepro.sweep.resume import Remainder, from_scratch, remainder

MAX_REPEAT = 100_000
MAX_JOBS = 256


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
        click.option(
            "--jobs", type=click.IntRange(1, MAX_JOBS), help="Runs at once.  [default: cores]"
        ),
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
        chosen_places(spec, python, overrides, jaxlib, source),
        overrides,
        repeat,
        alone=alone,
    )
    store = open_store(results)
    store.check_writable()
    mention_shell_variables(targets)

    began = time.monotonic()
    rest = remainder(store, planned) if resume else from_scratch(planned)
    runs, not_run = _sweep(rest, store, jobs, as_json=as_json)
    if runs and not as_json:
        order = {(t.path, c.name): index for index, (t, c) in enumerate(selection.chosen)}
        runs.sort(key=lambda run: order[run.job.target.path, run.job.config.name])
        show = shlex.join(["jaxrepro", "show", *(["--results", str(results)] if results else [])])
        print_summary(console(), runs, time.monotonic() - began, show)
        if alone:
            print_timings(console(), [run.record for run in runs])
        _mention_left_out(selection)
    for trouble, count in Counter(str(event.trouble) for event in not_run).items():
        say(f"jaxrepro: {plural(count, 'run')} did not happen. {trouble}")
    if not_run:
        return Trouble.exit_status
    return int(any(judge(run.job.config, run.record) is Judgement.SURPRISE for run in runs))


def _sweep(
    rest: Remainder, store: Store, slots: int | None, *, as_json: bool
) -> tuple[list[Done], list[NotRun]]:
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
        with (
            SweepProgress(len(rest.to_run)) as progress,
            closing(Pool(store, slots, rest.sweep).run(rest.to_run)) as events,
        ):
            for event in events:
                progress.show(event)
                if isinstance(event, Done):
                    emit(event, reused=False)
                elif isinstance(event, NotRun):
                    not_run.append(event)
    except KeyboardInterrupt:
        say("\nFinished runs are stored. The same command with --resume runs the rest.")
        raise
    return runs, not_run


def _mention_left_out(selection: Selection) -> None:
    for tag in OPT_IN_TAGS:
        names = [f"{t.name} {c.name}" for t, c in selection.left_out if tag in c.tags]
        if names:
            click.echo(f"Not run, tagged {tag}: {', '.join(names)}.")
            click.echo(f"  To run them, add --include {tag} (with make: ARGS='--include {tag}').")
