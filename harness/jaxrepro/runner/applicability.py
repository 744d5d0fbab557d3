"""Reasons to skip a job that are known before anything is installed or started."""

import platform
import sys

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from jaxrepro.environments.environment import Environment
from jaxrepro.environments.pythons import acceptable_minors
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.machine import this_machine
from jaxrepro.runner.job import Job

FIRST_WITH_CUDA_PLUGIN = "0.4.23"  # 0.4.22 has the extra, but half of its plugin is not on PyPI


def _unmet_need(needs: tuple[str, ...]) -> str | None:
    machine = this_machine()
    checks = {
        "gpu": (bool(machine["gpus"]), "needs a GPU, and this machine has none"),
        "linux": (sys.platform == "linux", "needs Linux"),
        "x86_64": (platform.machine() == "x86_64", "needs an x86-64 processor"),
        "multicore": (machine["cores"] >= 2, "needs at least two cores"),
    }
    return next((reason for met, reason in map(checks.__getitem__, needs) if not met), None)


def _missing_from(environment: Environment, job: Job) -> str | None:
    python, version = job.target.facts.python, environment.python_version
    if not SpecifierSet(python).contains(version, prereleases=True):
        return f"needs Python {python}, and --python is {version}"
    for requirement in map(Requirement, job.packages):
        have = environment.packages.get(canonicalize_name(requirement.name))
        if have is None or not requirement.specifier.contains(have, prereleases=True):
            return f"needs {requirement}, which --python does not have"
    return None


def reason_to_skip(job: Job) -> str | None:
    config, jax = job.config, job.environment.jax
    if config.releases and not config.applies_to(jax):
        return config.otherwise or f"applies to jax {config.releases.text} only"
    if unmet := _unmet_need(config.needs):
        return unmet
    if isinstance(job.installation, Environment) and job.target.is_ours:
        return _missing_from(job.installation, job)
    if jax and isinstance(spec := job.environment, EnvSpec):
        if not acceptable_minors(spec.python):
            return f"no Python suits both the script and jax {jax} ({spec.python})"
        if "cuda12" in spec.jax_extras and Version(jax) < Version(FIRST_WITH_CUDA_PLUGIN):
            return f"jax[cuda12] can be installed from {FIRST_WITH_CUDA_PLUGIN} on"
    return None
