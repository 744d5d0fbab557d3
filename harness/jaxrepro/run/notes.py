"""What a reader should know before trusting a run's verdict."""

from collections.abc import Iterator, Mapping

from jaxrepro.envs.spec import EnvSpec
from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.backend import note_on_the_cpu
from jaxrepro.run.evidence import Remains, stacks_by_thread
from jaxrepro.run.hook import CHANGED_BY_SCRIPT, NO_JAX_IMPORT, changed_by_script, imported_jax
from jaxrepro.run.job import Job
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.privacy.stacks import tidy_stack
from jaxrepro.run.variables import grpc_proxy_in
from jaxrepro.run.verdict.deadlock import limits_of_the_view
from jaxrepro.run.verdict.outcome import Verdict
from jaxrepro.run.verdict.samples import Wait
from jaxrepro.run.verdict.stacks import Stack, own_frame

MAX_NAMED_THREADS = 3
_DOING = {Wait.TIMER: "wakes on a timer", Wait.OUTSIDE: "could hear from outside the run"}


def _thread_text(stack: Stack | None) -> str:
    if stack is None or not stack["frames"]:
        return "a thread of native code"
    who = "the main thread" if stack["thread"] == "main" else stack["thread"]
    name = f" {stack['name']!r}" if "name" in stack else ""
    process = f" of process {stack['process']}" if stack["process"] else ""
    # The standard library's frames are alike for every thread.
    in_packages = (f for f in stack["frames"] if not f["file"].startswith(("python3", "<")))
    frame = own_frame(stack) or next(in_packages, stack["frames"][0])
    return f"{who}{name}{process} in {frame['function']} ({frame['file']}:{frame['line']})"


def _why_not_proved(remains: Remains, scrub: Scrubber) -> str | None:
    """Say who or what might yet release a main thread that is blocked."""
    standstill, script = remains.standstill, remains.script
    if script is None or standstill.waits_on.get(script.pid, "timer") == "timer":
        return None
    if standstill.waits_on[script.pid] == "input":
        return (
            "the main thread waits for input that could come from outside, so the timeout decided"
        )
    stacks = {tid: tidy_stack(stack, scrub) for tid, stack in stacks_by_thread(remains)}
    free = [
        f"{_thread_text(stacks.get(tid))} {_DOING.get(standstill.threads[tid].wait, 'still runs')}"
        for tid in sorted(standstill.free_threads, key=lambda tid: tid not in stacks)
    ]
    doubts = list(dict.fromkeys(free))[:MAX_NAMED_THREADS] or filter(None, [standstill.doubt])
    if not (text := ", and ".join(doubts)):
        return None
    return f"the main thread is blocked, but {text}, so the timeout decided"


def notes_on(
    remains: Remains,
    job: Job,
    variables: Mapping[str, str],
    verdict: Verdict,
    stacks: list[Stack],
    scrub: Scrubber,
) -> Iterator[str | None]:
    watched = remains.watched
    if watched.was_advancing:
        yield "it was still advancing at the timeout; a longer --timeout may let it finish"
    if watched.stopped_for == "timeout" and verdict.kind != Kind.EXIT:
        limits = limits_of_the_view(list(watched.samples))
        yield limits or (_why_not_proved(remains, scrub) if verdict.kind == Kind.WAITING else None)
    if on_the_cpu := note_on_the_cpu(job, remains.logs):
        yield scrub.text(on_the_cpu)
    if remains.time_limit_log:
        yield "a time limit of its own ended it"
    if verdict.kind == Kind.EXIT and verdict.message:
        yield "the exception came first, and then it hung at exit"
    lacks_main = not any(stack["thread"] == "main" for stack in stacks)
    if (
        verdict.outcome == Outcome.HANG
        and verdict.kind != Kind.EXIT
        and remains.logs
        and lacks_main
    ):
        yield "the main thread's stack could not be read"
    frames = (frame for stack in stacks for frame in stack["frames"])
    is_connecting = any(frame["file"] == "jax/_src/distributed.py" for frame in frames)
    if is_connecting and (proxy := grpc_proxy_in(variables)):
        yield f"gRPC goes through {proxy}, even to loopback; unset it, or add to no_proxy"
    if job.needs_the_hook and not imported_jax(remains.logs):
        yield NO_JAX_IMPORT
    if changed := changed_by_script(remains.logs):
        yield f"{CHANGED_BY_SCRIPT} {', '.join(changed)}"
    is_ours_to_install = not job.target.is_ours and isinstance(job.environment, EnvSpec)
    if (
        verdict.kind == "ModuleNotFoundError"
        and is_ours_to_install
        and "'jax" not in verdict.message
    ):
        yield "--with adds the package that provides it"
    if verdict.kind == "SIGKILL":
        yield "the kernel sends SIGKILL when memory runs out"
