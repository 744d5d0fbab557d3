"""Check a machine with a GPU, in an environment that is already there, and store the runs."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

from jaxrepro.programs.targets import Target, load_corpus, load_timings
from jaxrepro.run.details import backend_text
from jaxrepro.run.record import describe, is_accelerator
from jaxrepro.system import paths
from jaxrepro.system.terminal import plural

HERE = Path(__file__).resolve().parent
TIME_TO_STOP_S = 15
# jax may use three quarters of a card. This much more does not fit, until it may use 95%.
OVER_THE_LIMIT = 1.1


class Line(NamedTuple):
    state: str  # passed, FAILED, skipped or no time
    what: str
    detail: str = ""


@dataclass
class Check:
    python: str
    deadline: float
    folder: Path
    too_many_bytes: int = 0

    def jaxrepro(self, verb: str, *args: object, share: float = 1.0) -> tuple[list[Any], str]:
        """Run a command for at most that share of the time that is left.

        Gives its JSON lines, and what it said. That is empty if time ran out.
        """
        if (seconds := share * (self.deadline - time.monotonic() - TIME_TO_STOP_S)) <= 0:
            return [], ""
        words = [sys.executable, "-m", "jaxrepro", verb, "--json", "--python", self.python]
        with subprocess.Popen(
            [*words, "--results", str(paths.results_dir()), *map(str, args)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as command:
            try:
                printed, said = command.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                command.send_signal(signal.SIGINT)
                printed, said = command.communicate()[0], ""
        return list(map(json.loads, printed.splitlines())), said.strip()

    def _without_an_answer(self, what: str, said: str) -> Line:
        return Line("FAILED", what, said.splitlines()[-1]) if said else Line("no time", what)

    def _each_on_the_gpu(self, verb: str, targets: list[Target], share: float) -> Iterator[Line]:
        wanted = []
        for target in targets:
            for stated in (each for each in target.facts.configs if "gpu" in each.needs):
                if tags := stated.opt_in_tags:
                    how = f"jaxrepro {verb} {target.name} --config {stated.name}"
                    why = f"it is tagged {min(tags)}; `{how}` runs it"
                    yield Line("skipped", f"{target.name} {stated.name}", why)
                else:
                    wanted.append((target.name, stated.name))
        names, configs = (dict.fromkeys(each) for each in zip(*wanted, strict=True))
        runs, said = self.jaxrepro(verb, *names, *(f"--config={c}" for c in configs), share=share)
        found = {(run["repro"], run["config"]): run for run in runs}
        for name, config in wanted:
            what = f"{name} {config}"
            if (run := found.get((name, config))) is None:
                yield self._without_an_answer(what, said)
            elif run["outcome"] == "pass":
                yield Line("passed", what, f"{run['wall_s']:.0f} s")
            elif run["outcome"] == "skip" and not run["kind"]:
                yield Line("skipped", what, run["message"])
            else:
                yield Line("FAILED", what, f"{describe(run)}: {run['message']}")

    def founding(self) -> Iterator[Line]:
        targets = [target for target in load_corpus() if "founding" in target.facts.tags]
        return self._each_on_the_gpu("run", targets, share=0.4)

    def workloads(self) -> Iterator[Line]:
        return self._each_on_the_gpu("time", load_timings(), share=1)

    def _on_too_large(self, verb: str, *flags: object) -> tuple[list[Any], str]:
        (self.folder / "too_large.py").write_bytes((HERE / "too_large.py").read_bytes())
        return self.jaxrepro(verb, "too_large.py", *flags, "--", self.too_many_bytes, share=0.2)

    def triage(self) -> Iterator[Line]:
        what = "triage of a program that runs out of device memory"
        answers, said = self._on_too_large("triage", "--releases", "none")
        if not (answers and said):
            yield self._without_an_answer(what, said)
            return
        run, cures = answers[0].get("run") or {}, answers[0]["workarounds"]
        is_right = run.get("kind") == "device_memory" and cures
        detail = f"{describe(run) if run else 'no failure'}, with {plural(len(cures), 'cure')}"  # type: ignore[arg-type]
        yield Line("passed" if is_right else "FAILED", what, detail)

    def reduce(self) -> Iterator[Line]:
        what, script = "reduce of that program", self.folder / "short.py"
        answers, said = self._on_too_large("reduce", "--out", script)
        if not (answers and said and script.exists()):
            yield self._without_an_answer(what, said)
            return
        text = script.read_text()
        is_right = '"jax[' in text and "linspace" not in text
        yield Line("passed" if is_right else "FAILED", what, f"{answers[0]['lines']} lines")


STEPS: dict[str, Callable[[Check], Iterator[Line]]] = {
    "triage": Check.triage,
    "reduce": Check.reduce,
    "founding": Check.founding,
    "workloads": Check.workloads,
}


@click.command(help=__doc__)
@click.argument("steps", nargs=-1, type=click.Choice(list(STEPS)))
@click.option("--python", required=True, help="The interpreter or environment with a GPU's jax.")
@click.option("--max-time", default=600.0, help="Stop after this many seconds.", show_default=True)
def main(steps: tuple[str, ...], python: str, max_time: float) -> None:
    python = os.path.abspath(python) if os.path.exists(python) else python
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as folder:
        check = Check(python, time.monotonic() + max_time, Path(folder))
        runs, said = check.jaxrepro("run", HERE / "first_look.py")
        if not (runs and runs[0]["outcome"] == "pass" and is_accelerator(runs[0]["backend"])):
            why = (runs[0]["message"] or f"it ran on {runs[0]['backend']}") if runs else said
            raise click.UsageError(
                f"jax does not compute on a GPU with {python}: {why}\n"
                "Name an environment in which it does: make gpu-check GPU_PYTHON=PATH"
            )
        click.echo(f"jax {runs[0]['jax']} on {backend_text(runs[0])}")
        check.too_many_bytes, states = int(OVER_THE_LIMIT * runs[0]["metrics"]["limit"]), []
        for step in steps or STEPS:
            for line in STEPS[step](check):
                states.append(line.state)
                detail = line.detail.partition("\n")[0][:200]
                click.echo(f"{line.state:<8} {line.what}{f': {detail}' * bool(detail)}")
    counts = ", ".join(f"{states.count(each)} {each}" for each in dict.fromkeys(states))
    click.echo(f"{counts}. The runs are stored in {paths.results_dir()}.")
    sys.exit(bool({"FAILED", "no time"} & set(states)))


if __name__ == "__main__":
    main()
