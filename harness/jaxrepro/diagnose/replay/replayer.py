"""Compile and run one saved module without its program, and read what that shows."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxrepro.diagnose.comparing.own_programs import run_program
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.computations import Call, Computations, computations_of
from jaxrepro.diagnose.differences.values import Value
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system.processes.scratch import scratch_folder

_CANNOT_STAND_ALONE = {
    r"num_(partitions|replicas) = ([2-9]|\d\d)": "it runs on several devices",
    r"python_\w*callback|stablehlo\.token": "it calls back into Python",
}


class Replayed(NamedTuple):
    record: Record
    results: list[Value]


Reader = Callable[[Replayed], Reading]


class CannotDecide(Exception):
    """Its text says why replay shows nothing."""


@dataclass(frozen=True)
class Replayer(ABC):
    """How to replay one kind of symptom: which computation, and what to look at."""

    sides: Sides

    @abstractmethod
    def pick(self, good: Computations, bad: Computations) -> tuple[Call | None, Call | None]:
        """Choose the computation behind the symptom, on the good side and on the bad one."""

    @abstractmethod
    def reader(self, good: Replayed, bad: Replayed) -> Reader:
        """Say how to read any replay, given that of each side's own module."""

    def task(self, call: Call) -> dict[str, Any]:
        """Tell programs/replay_module.py what to do beside compiling."""
        return {"inputs": call.inputs, "is_timed": False}

    def guilty_calls(self) -> tuple[Call | None, Call | None]:
        return self.pick(*(computations_of(runs[0]) for runs in self.sides.observed()))

    def check_alone(self, *calls: Call) -> None:
        """Raise unless the modules can run without their program."""
        texts = [call.module_text() or "" for call in calls]
        inputs = [each for call in calls for each in call.inputs or []]
        if not all(texts) or not all(each and each["file"] for each in inputs):
            raise CannotDecide("the module or its inputs could not be saved")
        for pattern, why in _CANNOT_STAND_ALONE.items():
            if any(re.search(pattern, text) for text in texts):
                raise CannotDecide(why)

    def own_flags(self) -> str:
        """Give the program's own XLA flags."""
        settings = self.sides.observed()[1][0].get("own_settings", ())
        return " ".join(name for name in settings if re.fullmatch(r"--(?!xla_dump)[^/]*", name))

    def replay(self, call: Call, side: Job) -> Replayed:
        """Run the call's module with this side's jaxlib, and the program's own XLA flags."""
        flags = self.own_flags()
        with scratch_folder() as folder:
            task, results = Path(folder, "task.json"), Path(folder, "results.npz")
            files = {"module": str(call.folder / str(call.module)), "results": str(results)}
            task.write_text(json.dumps(files | self.task(call)))
            record = run_program(self.sides.driver, side, "replay_module", task, flags, call.folder)
            arrays = dict(np.load(results)).values() if passed(record) and results.exists() else ()
            return Replayed(record, list(map(Value.of, arrays)))

    def proven_reader(self, good: Call, bad: Call) -> Reader:
        """Give the reader, once each side's own module has behaved as that side does."""
        self.check_alone(good, bad)
        replays = self.replay(good, self.sides.good), self.replay(bad, self.sides.bad)
        read = self.reader(*replays)
        if list(map(read, replays)) != [Reading.GOOD, Reading.BAD]:
            raise CannotDecide("the module alone does not show it")
        return read

    def module_alone(self) -> str | None:
        """Give the bad side's module, if running nothing else shows the symptom."""
        good, bad = self.guilty_calls()
        if not (good and bad):
            return None
        self.proven_reader(good, bad)
        return bad.module_text()
