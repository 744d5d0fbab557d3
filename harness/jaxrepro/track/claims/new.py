"""Measure where a script fails, and write it as a reproducer."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from jaxrepro.diagnose.symptoms.failure import find_alone
from jaxrepro.diagnose.triage.handover import Handover, read_handover
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import Build, load_table
from jaxrepro.programs.draft import Draft
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.imports import neighbours, top_level_imports
from jaxrepro.programs.metadata import read_facts
from jaxrepro.programs.source import docstring_of, read_source
from jaxrepro.programs.targets import Target, corpus_files, find_target, load_script
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.privacy.secrets import has_hidden_part, is_secret
from jaxrepro.run.requests.consent import before_a_search
from jaxrepro.run.requests.request import Listener, Request
from jaxrepro.run.sweep.judge import processor_shortfall
from jaxrepro.search.driver import Driver
from jaxrepro.system import paths
from jaxrepro.system.errors import UsageError
from jaxrepro.system.machine import this_machine
from jaxrepro.system.units import MIB
from jaxrepro.track.claims.measure import measure

_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")
_IN_EVERY_ENVIRONMENT = ("numpy", "scipy")


@dataclass(frozen=True, kw_only=True)
class NewRequest(Request):
    given: str  # a script, a reproducer's name, or what a triage wrote
    name: str | None = None
    area: str = "other"
    title: str | None = None
    url: str | None = None
    fix: str | None = None
    cause: str | None = None
    tags: tuple[str, ...] = ()
    spec: str = "all"
    metric: str | None = None
    out: Path | None = None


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
    if not target.path or target.document:
        raise UsageError(f"{given} is not a script.", "Save its code as a .py file, and name that.")
    source = read_source(target.path)
    if beside := neighbours(target.path, source):
        raise UsageError(
            f"{given} imports {min(beside)} from its own folder, but a reproducer stands alone.",
            "Copy what it needs into the script.",
        )
    if not target.is_ours and Scrubber().without_secrets(source) != source:
        raise UsageError(
            f"{given} holds a secret, which a reproducer would publish.",
            "Have the script read it from a variable, and export that in your shell.",
        )
    return Handover(target.name, source)


def _destination(request: NewRequest, handover: Handover) -> Path:
    corpus, given, name, out = corpus_files(), request.given, request.name, request.out
    if (
        name is None
        and out is None
        and (given in corpus or Path(given).resolve() in corpus.values())
    ):
        return corpus[Path(given).stem]  # measure a member of the corpus again
    if name is None:
        name = re.sub(r"[^a-z0-9]+", "_", Path(handover.name).stem.lower()).strip("_")
    for flag, word in (("--name", name), ("--area", request.area)):
        if not _NAME.fullmatch(word) or (flag == "--name" and word in sys.stdlib_module_names):
            raise UsageError(
                f"{word!r} cannot be a name in the corpus.",
                f"Give {flag} up to 60 of a-z, 0-9 and _, from a letter on, and no module's name.",
            )
    folder = out or (paths.corpus_dir() / request.area if paths.checkout() else Path.cwd())
    path = (folder / f"{name}.py").absolute()
    if name in corpus or path.exists():
        raise UsageError(
            f"{corpus.get(name, path)} exists already.", "Choose another --name or --out."
        )
    return path


def _draft(request: NewRequest, handover: Handover, path: Path) -> Draft:
    overrides = request.overrides
    stated = read_facts(path, handover.source)
    if not stated.uses_jax:
        raise UsageError("That script runs without jax.", "Write its metadata by hand.")
    draft, imported = Draft(handover.source), top_level_imports(handover.source)
    usual = [name for name in _IN_EVERY_ENVIRONMENT if name in imported]
    draft.depend_on([*usual, *handover.packages, *overrides.packages])
    title = request.title or stated.title or docstring_of(handover.source).partition("\n")[0]
    if not title:
        raise UsageError("The script has no docstring.", "Say what goes wrong with --title.")
    draft.state(title=title.removesuffix("."), url=request.url, fix=request.fix)
    draft.state(tags=list(request.tags), standing=stated.standing or "watch")
    draft.state(cause=request.cause or stated.cause or "jax")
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


def _jobs_of(path: Path, overrides: Overrides) -> list[Job]:
    target = load_script(path, "corpus")
    configs = (each for each in target.facts.configs if not each.opt_in_tags)
    return [Job(target, None, config, overrides) for config in configs]


def _measure_into(
    draft: Draft, jobs: list[Job], releases: list[Build], metric: str | None, driver: Driver
) -> None:
    fails = passes = False
    for job in jobs:
        config = job.config
        followed = metric or next((cost.metric for cost in config.costs), None)
        followed = followed if config.role == "case" else None
        claims, has_passed = measure(driver, job, releases, followed)
        draft.claim(config.name, claims)
        fails |= config.role == "case" and any(claims.values())
        passes |= has_passed
    if not passes:
        raise UsageError(
            "The script passed nowhere, so there is no control, and nothing was written.",
            "`jaxrepro show` says how it ended. Add missing packages with --with, widen --jax, "
            "or state a workaround as a configuration.",
        )
    if jobs[0].target.facts.standing != "mechanism":
        draft.state(standing="reproduced" if fails else "watch")


def _store_native_stacks(jobs: list[Job], releases: list[Build], driver: Driver) -> None:
    """Matching needs them, so look at each hang and crash on the newest release that has it."""
    for job in jobs:
        newest = {
            known.outcome: release
            for release in releases
            for known in job.config.expectations(release.version)
            if known.outcome in (Outcome.HANG, Outcome.CRASH)
        }
        for release in newest.values():
            afresh = Driver(driver.executor, driver.listen)
            find_alone(afresh, job.on(release))


def new(request: NewRequest, listen: Listener) -> Target:
    handover, releases = _handover(request.given), select(load_table(), request.spec)
    path = _destination(request, handover)
    if path.exists() and len(releases) < len(load_table().releases):
        raise UsageError("Fewer releases would cut its ranges short.", "Leave out --jax.")
    draft, store = _draft(request, handover, path), request.writable_store(listen)
    # Its runs must still have the secret variables that its metadata leaves out.
    os.environ.update({k: v for k, v in request.overrides.env.items() if is_secret(k, v)})
    before = read_source(path) if path.exists() else None
    # The other overrides are in its metadata by now.
    overrides = Overrides(
        in_place=request.overrides.in_place,
        accepts_risk=request.overrides.accepts_risk,
        is_unvetted=before is None,
    )
    try:
        # It runs from its final place, so that these runs are its history.
        paths.write_atomically(path, draft.source)
        before_a_search(load_script(path, "corpus"), overrides, listen)
        with request.executor(store) as executor:
            driver = Driver(executor, listen, reuse=True, tolerated=())
            _measure_into(draft, _jobs_of(path, overrides), releases, request.metric, driver)
            paths.write_atomically(path, draft.source)
            _store_native_stacks(_jobs_of(path, overrides), releases, driver)
    except BaseException:
        path.unlink(missing_ok=True) if before is None else paths.write_atomically(path, before)
        raise
    return load_script(path, "corpus")
