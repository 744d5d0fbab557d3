"""`jaxrepro new`"""

import os
import re
import sys
from pathlib import Path

import click

from jaxrepro import paths
from jaxrepro.claims.measure import measure
from jaxrepro.claims.verify import RunJobs
from jaxrepro.cli.output import open_store, print_json, say
from jaxrepro.cli.running import RunsSomething, running_options, spreading_options
from jaxrepro.corpus.draft import Draft
from jaxrepro.corpus.metadata import read_facts
from jaxrepro.corpus.source import (
    docstring_of,
    imported_modules,
    neighbours,
    read_source,
    says_unreported,
)
from jaxrepro.corpus.targets import Target, corpus_files, find_target, load_script
from jaxrepro.endings import Outcome
from jaxrepro.errors import UsageError
from jaxrepro.machine import this_machine
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import Build, load_table
from jaxrepro.reports.catalogue import claims_text, describe_target
from jaxrepro.reports.progress import run_with_progress
from jaxrepro.runner.job import Overrides
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.runner.secrets import has_hidden_part, is_secret
from jaxrepro.store.files import Store
from jaxrepro.sweep.executor import open_executor
from jaxrepro.sweep.judge import processor_shortfall
from jaxrepro.triage.handover import Handover, read_handover
from jaxrepro.units import MIB

_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")
_IN_EVERY_ENVIRONMENT = ("numpy", "scipy")


def _handover(given: str) -> Handover:
    path = Path(given)
    if given not in corpus_files() and (path.is_dir() or path.suffix in (".md", ".json")):
        if not (handover := read_handover(path)).source:
            raise UsageError(
                f"{handover.name} holds a secret, so the triage did not keep it.",
                "Have the script read it from a variable, and give `new` the script itself.",
            )
        return handover
    target = find_target(given)
    assert target.path
    source = read_source(target.path)
    if beside := neighbours(target.path, source):
        raise UsageError(
            f"{given} imports {min(beside)} from its own folder, but a reproducer stands alone.",
            "Copy what it needs into the script.",
        )
    return Handover(target.name, source)


def _destination(
    given: str, handover: Handover, name: str | None, area: str, out: Path | None
) -> Path:
    corpus = corpus_files()
    if (
        name is None
        and out is None
        and (given in corpus or Path(given).resolve() in corpus.values())
    ):
        return corpus[Path(given).stem]  # measure a member of the corpus again
    if name is None:
        name = re.sub(r"[^a-z0-9]+", "_", Path(handover.name).stem.lower()).strip("_")
    for flag, word in (("--name", name), ("--area", area)):
        if not _NAME.fullmatch(word) or (flag == "--name" and word in sys.stdlib_module_names):
            raise UsageError(
                f"{word!r} cannot be a name in the corpus.",
                f"Give {flag} up to 60 of a-z, 0-9 and _, from a letter on, and no module's name.",
            )
    folder = out or (paths.corpus_dir() / area if paths.checkout() else Path.cwd())
    path = (folder / f"{name}.py").absolute()
    if name in corpus or path.exists():
        raise UsageError(
            f"{corpus.get(name, path)} exists already.", "Choose another --name or --out."
        )
    return path


def _draft(handover: Handover, path: Path, overrides: Overrides, facts: dict[str, object]) -> Draft:
    stated = read_facts(path, handover.source)
    if not stated.uses_jax:
        raise UsageError("That script runs without jax.", "Write its metadata by hand.")
    draft, imported = Draft(handover.source), imported_modules(path, handover.source)
    usual = [name for name in _IN_EVERY_ENVIRONMENT if name in imported]
    draft.depend_on([*usual, *handover.packages, *overrides.packages])
    title = facts["title"] or stated.title or docstring_of(handover.source).partition("\n")[0]
    if not title:
        raise UsageError("The script has no docstring.", "Say what goes wrong with --title.")
    draft.state(
        **facts | {"title": str(title).removesuffix("."), "standing": stated.standing or "watch"}
    )
    draft.state(**handover.settings)
    memory = overrides.memory and f"{max(overrides.memory // MIB, 1)}M"
    env = {name: value for name, value in overrides.env.items() if not is_secret(name, value)}
    draft.state(env=env, options=overrides.options, args=list(overrides.args))
    draft.state(timeout=overrides.timeout_s, memory=memory)
    for config in stated.configs:
        if shortfall := processor_shortfall(config, this_machine(), config.env | overrides.env):
            raise UsageError(f"It cannot be measured here: {shortfall}.", "Use another machine.")
    for name, cure in handover.cures.items():
        draft.add_config(name, **cure)
    for config in read_facts(path, draft.source).configs:
        words = [
            *config.args,
            *config.packages,
            *config.env.values(),
            *handover.packages,
            *overrides.packages,
        ]
        if any(map(has_hidden_part, Scrubber().words(words, to_run_again=True))):
            raise UsageError(
                "An argument or an address holds a secret, which a reproducer would publish.",
                "Have the script read it from a variable, and export that in your shell.",
            )
    return draft


def _measure_into(
    draft: Draft,
    target: Target,
    releases: list[Build],
    metric: str | None,
    store: Store,
    run: RunJobs,
) -> None:
    fails = passes = False
    for config in (each for each in target.facts.configs if not each.opt_in_tags):
        followed = next((cost.metric for cost in config.costs), None)
        followed = (metric or followed) if config.role == "case" else None
        measured = measure(target, config, releases, store, run, timed=bool(followed))
        if followed and measured.has("pass") and not measured.values(followed):
            raise UsageError(
                f"No run gave a {followed} above zero.",
                f"Have the script print `METRIC {followed}=NUMBER`, or correct --metric.",
            )
        claims = measured.claims(followed)
        draft.claim(config.name, claims)
        fails |= config.role == "case" and any(claims.values())
        passes |= measured.has("pass")
    if not passes:
        raise UsageError(
            "The script passed nowhere, so there is no control, and nothing was written.",
            "`jaxrepro show` says how it ended. Add missing packages with --with, widen --jax, "
            "or state a workaround as a configuration.",
        )
    if target.facts.standing != "mechanism":
        draft.state(standing="reproduced" if fails else "watch")


@click.command("new", cls=RunsSomething)
@click.argument("given", metavar="SCRIPT|TRIAGE [-- ARGS]")
@click.option("--name", help="The reproducer's name.  [default: the script's]")
@click.option("--area", default="other", show_default=True, help="Its folder under repros/.")
@click.option("--title", help="[default: the first line of the docstring]")
@click.option("--url", help="The upstream report.")
@click.option("--fix", metavar="URL", help="The upstream fix.")
@click.option("--tag", "tags", multiple=True, metavar="TAG")
@click.option("--jax", "spec", metavar="SPEC", default="all", help="[default: all]")
@click.option("--metric", metavar="NAME", help="For a slowdown or memory fault: what to compare.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write it here.")
@spreading_options
@running_options
def command(
    given: str,
    name: str | None,
    area: str,
    title: str | None,
    url: str | None,
    fix: str | None,
    tags: tuple[str, ...],
    spec: str,
    metric: str | None,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    shell_command: str | None,
    overrides: Overrides,
    results: Path | None,
    as_json: bool,
) -> int:
    """Measure where a script fails, and write it as a reproducer with its metadata.

    TRIAGE is the folder or report that `jaxrepro triage` wrote; its cures become workarounds.
    Given a reproducer's name, this measures it again and corrects its ranges.
    """
    if shell_command is not None or overrides.projects:
        raise UsageError("A reproducer is one file that stands alone.", "Name only that script.")
    handover, releases = _handover(given), select(load_table(), spec)
    path = _destination(given, handover, name, area, out)
    if path.exists() and len(releases) < len(load_table().releases):
        raise UsageError("Fewer releases would cut its ranges short.", "Leave out --jax.")
    facts: dict[str, object] = {"title": title, "url": url, "fix": fix, "tags": list(tags)}
    draft = _draft(handover, path, overrides, facts)
    (store := open_store(results)).check_writable()

    # Its runs must still have the secret variables that its metadata leaves out.
    os.environ.update({k: v for k, v in overrides.env.items() if is_secret(k, v)})
    before = read_source(path) if path.exists() else None
    try:
        # It runs from its final place, so that these runs are its history.
        paths.write_atomically(path, draft.source)
        with open_executor(store, jobs, scheduler) as executor:
            target = load_script(path, "corpus")
            _measure_into(
                draft,
                target,
                releases,
                metric,
                store,
                lambda some: run_with_progress(executor, some),
            )
        paths.write_atomically(path, draft.source)
    except BaseException:
        path.unlink(missing_ok=True) if before is None else paths.write_atomically(path, before)
        raise

    target = load_script(path, "corpus")
    if as_json:
        print_json(describe_target(target) | {"path": str(path)})
    else:
        click.echo(f"Wrote {path}\n{target.facts.standing}: {claims_text(target) or 'no failure'}")
    if any(
        known.outcome == Outcome.ERROR for config in target.facts.configs for known in config.expect
    ):
        say("It ends in an error on some releases. If an API is missing there, exit 77 instead.")
    if not target.facts.url and not says_unreported(draft.source):
        say('Add its report as `url`, or write "We know of no report" in its docstring.')
    return 0
