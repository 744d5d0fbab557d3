"""The one way to run something. Sweeps, asv, bisection and triage all come through here."""

import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from jaxrepro.cores import claim_machine
from jaxrepro.endings import Kind, Outcome
from jaxrepro.environments.cache import lease
from jaxrepro.environments.environment import Environment
from jaxrepro.environments.pythons import NoPython
from jaxrepro.environments.spec import EnvSpec, spec_for
from jaxrepro.errors import Interrupted, from_os_error
from jaxrepro.hashing import digest
from jaxrepro.processes.supervised import Keeper, SupervisedProcess
from jaxrepro.processes.warm import warm_keeper
from jaxrepro.runner.applicability import reason_to_skip
from jaxrepro.runner.evidence import Remains, gather
from jaxrepro.runner.hook import changed_by_script, imported_jax, read_logs, with_hook
from jaxrepro.runner.job import Job
from jaxrepro.runner.launch import Launch, prepare
from jaxrepro.runner.notes import notes_on
from jaxrepro.runner.observed import add_observations, told
from jaxrepro.runner.output import Output
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.record import Record
from jaxrepro.runner.recording import new_record, now, scrubber_for
from jaxrepro.runner.saved_outputs import OutputSaver
from jaxrepro.runner.scrub import Scrubber, printable
from jaxrepro.runner.standstill import Standstill, collect_stacks, look_at_threads
from jaxrepro.runner.suite import tests_of
from jaxrepro.runner.turns import Seat
from jaxrepro.runner.validity import check_that_it_counts
from jaxrepro.runner.variables import inherited_settings
from jaxrepro.runner.watch import watch
from jaxrepro.units import MIB
from jaxrepro.verdict.outcome import Evidence, Verdict, decide
from jaxrepro.verdict.signature import stuck_line
from jaxrepro.verdict.stacks import Stack

OUTPUT_OF_A_PASS, OUTPUT_OF_A_FAILURE = 400, 4000  # characters that a record keeps


def run_job(
    job: Job,
    stop: threading.Event | None = None,
    on_build: Callable[[EnvSpec], None] = lambda spec: None,
    probe: Probe | None = None,
    seat: Seat | None = None,
) -> Record:
    """Raises Trouble when there is no verdict to give, and Cancelled once `stop` is set."""
    stop = stop or threading.Event()
    if reason := reason_to_skip(job):
        return new_record(job, Verdict(Outcome.SKIP, message=reason), scrubber_for(job))
    try:
        with ExitStack() as held:
            environment = job.environment
            if isinstance(environment, EnvSpec):
                environment = held.enter_context(lease(environment, stop, on_build))
            probe = probe or Probe()
            if job.target.is_notebook and "ipython" not in environment.packages:
                spec = spec_for(None, ["ipython"], f"=={environment.python_minor}.*")
                lender = held.enter_context(lease(spec, stop, on_build))
                lent = {"JAXREPRO_IPYTHON": str(lender.search_path[0])}
                probe = replace(probe, variables=probe.variables | lent)
            claim = seat.taken if seat else partial(claim_machine, alone=job.alone)
            held.enter_context(claim(gpu=job.may_use_gpu, stop=stop))
            scratch = Path(tempfile.mkdtemp(prefix="jaxrepro-")).resolve()
            held.callback(shutil.rmtree, scratch, ignore_errors=True)
            return _run_in(job, environment, scratch, stop, probe, seat)
    except NoPython as missing:
        if job.target.is_ours and not job.target.facts.uses_jax:
            reason = f"{missing.cause} {missing.next_step}"
            return new_record(job, Verdict(Outcome.SKIP, message=reason), scrubber_for(job))
        raise
    except OSError as error:
        raise from_os_error(error, f"run {job.target.name}") from error


def _keeper_for(
    job: Job, environment: Environment, launch: Launch, stop: threading.Event
) -> AbstractContextManager[Keeper | None]:
    if job.preload is None:
        return nullcontext()
    settings = digest(job.config.env, inherited_settings(job.target, job.shell))
    return warm_keeper(
        environment.python, job.preload, launch.variables, settings, launch.cwd, stop
    )


def _run_in(
    job: Job,
    environment: Environment,
    scratch: Path,
    stop: threading.Event,
    probe: Probe,
    seat: Seat | None,
) -> Record:
    (logs_folder := scratch / "logs").mkdir()
    launch = prepare(job, environment, scratch, stop)
    variables = with_hook(launch.variables | probe.variables, logs_folder, job)
    output, started, standstill = Output(), now(), Standstill()
    saver = OutputSaver(logs_folder / "kept") if launch.private else None

    def on_output(stream: int, data: bytes) -> None:
        if saver:
            saver.feed(stream, data)
        output.feed(stream, data)
        probe.on_output(data)

    argv = [*probe.wrapper, *launch.argv]
    with (
        seat.listening(scratch / "turns") if seat else nullcontext(dict[str, str]()) as of_turns,
        _keeper_for(job, environment, launch, stop) as lent,
        SupervisedProcess(
            argv, variables | of_turns, launch.cwd, on_output, scratch, lent
        ) as process,
    ):
        watched = watch(process, job, logs_folder, stop, seat)
        if watched.stopped_for:
            standstill = look_at_threads(watched, logs_folder)
            probe.on_stuck(watched)
            collect_stacks(standstill, watched, logs_folder, process.wait)
            output.finish()  # what it prints as it is killed is our doing
        ending = process.kill()
    output.finish()
    if ending.status is None and not watched.stopped_for:
        raise Interrupted
    if ending.peak_rss > job.limits.memory:  # between two samples
        watched.stopped_for = "memory"

    # Asking for stacks can wake or kill the job, and that ending is not its own.
    status = None if watched.stopped_for else ending.status
    remains = Remains(status, watched, standstill, read_logs(logs_folder), output.tail())
    probe.on_logs(remains.logs)
    check_that_it_counts(job, environment, remains, scratch)

    folder_labels = {environment.prefix: "<env>"} if environment.managed else {}
    if users_folder := launch.private.path if launch.private else job.folder:
        folder_labels[users_folder] = "."
    folder_labels[scratch] = "<tmp>"
    scrub = scrubber_for(job, folder_labels)
    record = _judged(job, environment, remains, variables, scrub)
    record["started"] = started
    record["wall_s"] = round(ending.wall_s - watched.waited_s, 4)
    record["cpu_s"] = round(ending.cpu_s, 4)
    record["starved_s"] = round(watched.starved_s, 2)
    record["peak_rss_mb"] = round(max(ending.peak_rss, watched.peak_memory) / MIB, 1)
    record["metrics"] = {
        printable(scrub.source(name)): value for name, value in output.metrics.items()
    }
    if job.compile_limit_s:
        record["longest_compile_s"] = round(watched.longest_compile_s, 2)
    if watched.longest_compile_s > job.limits.compile_s:
        record["compile_limit_s"] = job.limits.compile_s
    if ending.left_behind:
        record["notes"].append("it left processes running, which were ended")
    add_observations(record, remains.logs, scrub)
    if saver and launch.private:
        saver.keep(record, launch.private.written(scratch), told(remains.logs, "logged"))
    return record


def _stacks_to_keep(verdict: Verdict, evidence: Evidence) -> list[Stack]:
    raised = [evidence.raised.stack] if evidence.raised else []
    if verdict.outcome in (Outcome.FAIL, Outcome.ERROR):
        return raised or evidence.stacks
    if verdict.kind == Kind.EXIT:
        return raised + evidence.stacks
    return [] if verdict.outcome == Outcome.SKIP else evidence.stacks


def _judged(
    job: Job,
    environment: Environment,
    remains: Remains,
    variables: dict[str, str],
    scrub: Scrubber,
) -> Record:
    """The record of a run, but for its measurements."""
    given_xla_flags = " ".join([variables.get("XLA_FLAGS", ""), *job.late_xla_flags]).strip()
    evidence = gather(remains, given_xla_flags, scrub)
    verdict = decide(evidence)
    tests = tests_of(remains.logs, verdict, evidence.output)
    verdict = replace(verdict, message=tests.message or verdict.message)
    stacks = _stacks_to_keep(verdict, evidence)
    record = new_record(job, verdict, scrub, environment, stacks)
    record["status"] = remains.status
    record["notes"] = list(filter(None, notes_on(remains, job, variables, verdict, stacks, scrub)))
    if not imported_jax(remains.logs):
        record["settings"]["options"] = {}
    if undone := changed_by_script(remains.logs):
        record["undone"] = undone
    if line := stuck_line(verdict, stacks):
        record["stuck_at"] = line
    if remains.watched.was_advancing:
        record["advancing"] = True
    if tests.names:
        record["tests"] = [scrub.text(name) for name in tests.names]
    length = (
        OUTPUT_OF_A_PASS if verdict.outcome in (Outcome.PASS, Outcome.SKIP) else OUTPUT_OF_A_FAILURE
    )
    record["output"] = scrub.text(evidence.output)[-length:]
    return record
