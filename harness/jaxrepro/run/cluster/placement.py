"""Which workers a job should go to. Dask chooses among them. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass

from jaxrepro.run.cluster.worker import Survey
from jaxrepro.run.job import Job
from jaxrepro.system.hashing import digest


@dataclass(frozen=True)
class Placement:
    workers: list[str]  # empty for any
    strict: bool = False


def choose_workers(job: Job, workers: Mapping[str, Survey]) -> Placement:
    able, strict = dict(workers), False
    # With no GPU in the cluster, any worker can record the skip.
    wants_a_gpu = "gpu" in job.config.needs or (job.is_users and "cuda" in job.accelerator)
    if wants_a_gpu and any(survey.has_gpu for survey in able.values()):
        able, strict = {name: survey for name, survey in able.items() if survey.has_gpu}, True
    if job.alone or any(config.costs for config in job.target.facts.configs):
        # Numbers compare only within a machine. The choice outlasts the coming and going of others.
        machines = {survey.machine for survey in able.values()}
        chosen = min(machines, key=lambda machine: digest(job.target.name, machine))
        able, strict = {name: s for name, s in able.items() if s.machine == chosen}, True
    ready = [name for name, survey in able.items() if job.environment.name in survey.environments]
    if strict:
        return Placement(ready or list(able), strict=True)
    return Placement(ready if len(ready) < len(able) else [])
