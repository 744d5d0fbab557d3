"""Turn what was found of a group of tests into its cause, with the command that looks closer."""

from collections.abc import Sequence
from dataclasses import replace

from jaxrepro.diagnose.suites.blame import Blamed
from jaxrepro.diagnose.suites.cause import JAXS, Cause, Step, whose_fault
from jaxrepro.diagnose.suites.groups import Group
from jaxrepro.diagnose.suites.results import (
    error_key,
    error_text,
    frames_of,
    is_a_check,
    module_of,
)
from jaxrepro.envs.projects.uses import likely_package
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.details import shell_line
from jaxrepro.run.job import Job
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.record import NO_JAX, WHOLE_RUN
from jaxrepro.run.recording import scrubber_for, shareable_flags

MAX_FRAMES = 4
_ONLY_PASSED_THROUGH = (*JAXS, "numpy", "absl")


def label_of(job: Job) -> str:
    return Scrubber().text(job.installation.label) if job.installation else NO_JAX


def suite_of(job: Job) -> str:
    """Name what a job's tests belong to: a library with its version, or else nothing."""
    return job.target.name if job.target.library else ""


def _target_words(job: Job) -> list[str]:
    target = job.target
    if target.library:
        return ["--library", target.library]
    if target.command or target.module:
        return ["--command", target.command] if target.command else ["-m", str(target.module)]
    name = target.name if target.is_ours else str(target.typed)
    return [name, *(["--config", job.stated.name] if job.stated.name != "default" else [])]


def command_for(group: Group, sides: tuple[str, str] | None = None) -> str:
    """Give the command that triages one test of a group. `sides` are as the user typed them."""
    job, test = group.bad, group.sample[0]
    only = () if group.in_company or test == WHOLE_RUN else (test,)
    overrides = replace(job.overrides, tests=replace(job.overrides.tests, only=only))
    scrub, build = scrubber_for(job), job.installation
    words = scrub.words(_target_words(job), to_run_again=True)
    if isinstance(build, Build) and build.sources and not build.exact_python:
        # Triage takes no wheels.
        words = ["run", *words, "--builds", "WHEELS", "--jax", build.label]
    else:
        good, bad = sides or (label_of(group.good), label_of(job))
        words = ["triage", *words, "--good", scrub.text(good), "--bad", scrub.text(bad)]
    return shell_line(["jaxrepro", *words, *shareable_flags(overrides, scrub)])


def cause_of(
    group: Group,
    blamed: Blamed | None,
    *,
    is_fixed: bool = False,
    held: Sequence[str] = (),
    sides: tuple[str, str] | None = None,
) -> Cause:
    """With no `blamed`, the search did not get that far."""
    error, way = group.error, -1 if is_fixed else 1
    found, frames = blamed or Blamed(), frames_of(group.error)
    fault, why = whose_fault(error, found.culprits, found.on_jax, found.warning)
    users = (module_of(f) for f in frames if module_of(f) not in _ONLY_PASSED_THROUGH)
    own = suite_of(group.bad).partition(" ")[0]
    home = next((n for n in map(likely_package, users) if n in {own, *found.on_jax}), own)
    # A library's failed checks are listed together, and so are its uses of removed names.
    if is_a_check(error):
        family = f"checks of {own}"
    else:
        family = f"removals in {home}" if fault == "removal" else " ".join(error_key(error))
    before, after = (label_of(job) for job in (group.good, group.bad)[::way])
    return Cause(
        errors=[error_text(error)],
        tests={suite_of(group.bad): list(group.tests)},
        before=before,
        after=after,
        untested=[label_of(job) for job in group.between[::way]],
        is_fixed=is_fixed,
        steps=[Step(each.package, *(each.before, each.after)[::way]) for each in found.culprits],
        fault=None if is_fixed else fault,
        why=Scrubber().text(" ".join([*[why] * bool(blamed and not is_fixed), *found.notes])),
        frames=frames[:MAX_FRAMES],
        held=list(held),
        in_company=group.in_company,
        command=command_for(group, sides and (sides[::way][0], sides[::way][1])),
        family=family,
        home=home,
    )
