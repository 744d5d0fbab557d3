"""The one way to run something. Sweeps, asv, bisection and triage all come through here."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from jaxrepro import paths
from jaxrepro.cores import claim_cores
from jaxrepro.environments.cache import lease
from jaxrepro.environments.environment import Environment
from jaxrepro.environments.pythons import NoPython
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.errors import Interrupted, Trouble, UsageError, from_os_error
from jaxrepro.processes.kept import KeptProcess
from jaxrepro.runner.applicability import reason_to_skip
from jaxrepro.runner.evidence import gather
from jaxrepro.runner.hook import ProcessLog, notes_on_settings, read_logs, request_stacks, with_hook
from jaxrepro.runner.job import Job
from jaxrepro.runner.launch import prepare
from jaxrepro.runner.output import Output
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.record import Record
from jaxrepro.runner.recording import new_record, now
from jaxrepro.runner.scrub import Scrubber, printable
from jaxrepro.runner.suite import last_test_change, tests_of
from jaxrepro.runner.watch import watch
from jaxrepro.units import MIB
from jaxrepro.verdict.deadlock import why_timeout_decided
from jaxrepro.verdict.outcome import Evidence, Verdict, decide

KEPT_OUTPUT = {"pass": 400, "skip": 400}
KEPT_OUTPUT_OF_FAILURE = 4000
_COMMAND_NOT_FOUND = 127
_NEARLY_FULL = 16 * MIB


def run_job(
    job: Job,
    stop: threading.Event | None = None,
    on_build: Callable[[EnvSpec], None] = lambda spec: None,
    probe: Probe | None = None,
) -> Record:
    """Raises Trouble when there is no verdict to give, and Cancelled once `stop` is set."""
    stop = stop or threading.Event()
    if reason := reason_to_skip(job):
        return new_record(job, Verdict("skip", message=reason), Scrubber())
    try:
        with ExitStack() as held:
            environment = job.environment
            if isinstance(environment, EnvSpec):
                environment = held.enter_context(lease(environment, stop, on_build))
            held.enter_context(claim_cores(alone=job.alone, stop=stop))
            scratch = Path(tempfile.mkdtemp(prefix="jaxrepro-"))
            held.callback(shutil.rmtree, scratch, ignore_errors=True)
            return _run_in(job, environment, scratch, stop, probe or Probe())
    except NoPython as missing:
        if job.target.is_ours and not job.target.facts.uses_jax:
            reason = f"{missing.cause} {missing.next_step}"
            return new_record(job, Verdict("skip", message=reason), Scrubber())
        raise
    except OSError as error:
        raise from_os_error(error, f"run {job.target.name}") from error


def _run_in(
    job: Job, environment: Environment, scratch: Path, stop: threading.Event, probe: Probe
) -> Record:
    (logs_folder := scratch / "logs").mkdir()
    launch = prepare(job, environment, scratch, stop)
    variables = with_hook(launch.variables | probe.variables, logs_folder, job.config)
    output, started = Output(), now()

    def on_output(stream: int, data: bytes) -> None:
        output.feed(stream, data)
        probe.on_output(data)

    argv = [*probe.wrapper, *launch.argv]
    with KeptProcess(argv, variables, launch.cwd, on_output, scratch) as process:
        watched = watch(process, job.limits, stop, lambda: last_test_change(logs_folder))
        if watched.stopped_for:
            probe.on_stuck(watched)
            request_stacks(logs_folder, watched.pids, process.wait)
        ending = process.kill()
    output.finish()
    if ending.status is None and not watched.stopped_for:
        raise Interrupted
    if ending.peak_rss > job.limits.memory:  # between two samples
        watched.stopped_for = "memory"

    places = {environment.prefix: "<env>"} if environment.managed else {}
    if job.folder:
        places[job.folder] = "."
    scrub = Scrubber(
        places | {scratch: "<tmp>", paths.corpus_dir(): "repros", paths.timings_dir(): "timings"}
    )
    logs = read_logs(logs_folder)
    probe.on_logs(logs)
    # Asking for stacks can wake or kill the job, and that ending is not its own.
    status = None if watched.stopped_for else ending.status
    evidence = gather(status, watched, logs, output.tail(), scrub)
    verdict = decide(evidence)
    _check_that_it_counts(job, environment, evidence, logs, scratch)

    tests = tests_of(logs, verdict, evidence.output)
    verdict = replace(verdict, message=tests.message or verdict.message)
    raised = [evidence.raised.stack] if evidence.raised else []
    stacks = (
        (raised or evidence.stacks) if verdict.outcome in ("fail", "error") else evidence.stacks
    )
    record = new_record(
        job, verdict, scrub, environment, stacks if verdict.outcome != "skip" else []
    )
    notes = [
        watched.stopped_for == "timeout" and why_timeout_decided(list(watched.samples)),
        ending.left_behind and "it left processes running, which were ended",
        *notes_on_settings(logs, job.config),
        verdict.kind == "SIGKILL" and "the kernel sends SIGKILL when memory runs out",
    ]
    record["started"] = started
    record["status"] = status
    record["wall_s"] = round(ending.wall_s, 4)
    record["cpu_s"] = round(ending.cpu_s, 4)
    record["starved_s"] = round(watched.starved_s, 2)
    record["peak_rss_mb"] = round(max(ending.peak_rss, watched.peak_memory) / MIB, 1)
    record["metrics"] = {printable(name): value for name, value in output.metrics.items()}
    record["notes"] = [note for note in notes if isinstance(note, str)]
    if tests.names:
        record["tests"] = [scrub.text(name) for name in tests.names]
    kept = KEPT_OUTPUT.get(verdict.outcome, KEPT_OUTPUT_OF_FAILURE)
    record["output"] = scrub.text(evidence.output)[-kept:]
    return record


def _check_that_it_counts(
    job: Job, environment: Environment, evidence: Evidence, logs: list[ProcessLog], scratch: Path
) -> None:
    """Refuse to record a run whose result is not the script's on this release."""
    if evidence.status != 0 and shutil.disk_usage(scratch).free < _NEARLY_FULL:
        raise Trouble(
            f"The disk that holds {scratch.parent} is full, so the run has no verdict.",
            "Free some space or set TMPDIR, then add --resume.",
        )
    if job.target.command and evidence.status == _COMMAND_NOT_FOUND and not logs:
        raise UsageError(
            f"The command could not be started: {evidence.output.strip()[-200:]}",
            "Add the package that provides it with --with.",
        )
    for log in logs:
        imported = log.facts.get("jax_file")
        if environment.managed and imported and not (job.commit or "PYTHONPATH" in job.config.env):
            inside = Path(os.path.realpath(imported)).is_relative_to(environment.prefix.resolve())
            if not inside:
                raise UsageError(
                    f"The run imported jax from {imported}, not from jax {environment.jax}.",
                    "Add the program that you run with --with (like --with pytest), and keep "
                    "other copies of jax off PYTHONPATH and out of the script's folder.",
                )
