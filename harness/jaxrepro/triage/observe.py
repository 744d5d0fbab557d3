"""Runs that look closer than a plain one: native stacks, the module in the compiler, full logs."""

import re
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import command_target
from jaxrepro.endings import Kind
from jaxrepro.runner.debuggers import NO_PTRACE, Look, gdb_wrapper, look_at
from jaxrepro.runner.job import Job
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.record import Record
from jaxrepro.runner.run import run_job
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.runner.tidy import tidy_stack
from jaxrepro.runner.validity import OutOfReach
from jaxrepro.runner.watch import Watched
from jaxrepro.units import MIB
from jaxrepro.verdict.deadlock import activity_of
from jaxrepro.verdict.native import parse_gdb
from jaxrepro.verdict.samples import Activity

MAX_LOG = 20 * MIB
GDB_TRIES = 3
GDB_START_S = 60
_PRINT_INFO = "python -c 'import jax; jax.print_environment_info()' 2>/dev/null"


@dataclass
class Observer:
    job: Job
    stop: threading.Event
    say: Callable[[str], None]

    def run(self, job: Job, probe: Probe | None = None) -> Record:
        return run_job(job, self.stop, lambda spec: self.say(f"installing {spec.title}"), probe)

    def run_and_look(self) -> tuple[Record, str]:
        """If it hangs, the record has native stacks, or else the text says what would give them."""
        looks: list[tuple[Look, Activity]] = []

        def on_stuck(watched: Watched) -> None:
            if watched.stopped_for != "memory" and watched.pids:  # it must not go on growing
                activity = activity_of(list(watched.samples), watched.pids[0])
                looks.append((look_at(watched.pids, self.stop), activity))

        record = self.run(self.job, Probe(on_stuck=on_stuck))
        if not looks:
            return record, ""
        look, activity = looks[0]
        look.python = [tidy_stack(stack, Scrubber()) for stack in look.python]
        # pystack and faulthandler looked at different moments.
        lines = [
            [f["line"] for f in stacks[0]["frames"]]
            for stacks in (look.python, record["stacks"])
            if stacks
        ]
        moved = record["kind"] == Kind.BUSY and lines[0] != lines[-1] if lines else False
        record["native"], record["main_thread"] = look.native, "moving" if moved else activity
        return record, look.advice

    def add_crash_stacks(self, record: Record) -> str:
        """Crash it again under gdb. Returns what would give more, if that gave nothing."""
        with tempfile.TemporaryDirectory(prefix="jaxrepro-") as folder:
            log = Path(folder, "gdb.txt")
            if (wrapper := gdb_wrapper(log)) is None:
                return "Install gdb to get the native stack of the crash."
            limit = replace(self.job.overrides, timeout_s=self.job.limits.timeout_s + GDB_START_S)
            for _ in range(GDB_TRIES):
                log.unlink(missing_ok=True)
                output = self.run(
                    replace(self.job, overrides=limit), Probe(wrapper, {"SHELL": "/bin/sh"})
                )["output"]
                if native := parse_gdb(log.read_text(errors="replace") if log.exists() else ""):
                    record["native"] = native
                    return ""
                if "ptrace" in output:
                    return NO_PTRACE
        return "No native stack: under gdb, which follows only the first process, it did not crash."

    def _output_of(self, job: Job, variables: dict[str, str] | None = None) -> str:
        kept = bytearray()

        def keep(data: bytes) -> None:
            kept.extend(data)
            del kept[:-MAX_LOG]

        self.run(job, Probe(variables=variables or {}, on_output=keep))
        return kept.decode(errors="replace")

    def module_in_compiler(self) -> str | None:
        started = re.findall(
            r"\bCompiling (\S+) ", self._output_of(self.job, {"JAX_LOG_COMPILES": "1"})
        )
        return started[-1] if started else None

    def environment_info(self) -> str:
        """What jax says of the very environment that the runs had."""
        job = self.job
        return self._output_of(
            replace(
                job,
                target=replace(command_target(_PRINT_INFO), facts=job.target.facts),
                stated=Config(env=job.stated.env, packages=job.stated.packages),
                overrides=replace(job.overrides, args=(), options={}, timeout_s=None),
            )
        )

    def log_and_dump(self, folder: Path) -> str:
        """One more run, which writes its HLO to the folder. Returns its output."""
        dumping = f"--xla_dump_to={folder}", "--xla_dump_hlo_as_text"
        try:
            return self._output_of(
                replace(self.job, overrides=replace(self.job.overrides, xla_flags=dumping))
            )
        except OutOfReach:
            return self._output_of(self.job)
