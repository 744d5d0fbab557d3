"""Vary the build of jax: releases, jaxlibs, wheels or commits."""

from collections.abc import Sequence
from dataclasses import replace

from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job


def over_builds(job: Job, builds: Sequence[Build]) -> list[Job]:
    return [replace(job, installation=build) for build in builds]
