"""Workarounds that are read from the releases and the module: old defaults, and XLA's passes."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxrepro.diagnose.comparing.own_programs import run_program
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.cures.workarounds import Reach, Workaround
from jaxrepro.diagnose.known_bugs.by_failure import Match
from jaxrepro.diagnose.symptoms.symptom import StandIn, Symptom
from jaxrepro.run.job import Job
from jaxrepro.run.probe import Probe
from jaxrepro.run.record import is_accelerator
from jaxrepro.search.driver import Driver
from jaxrepro.system.processes.scratch import scratch_folder

# These change only what is logged or cached, or are for other hardware.
_BESIDE_THE_POINT = re.compile(
    r"dump|_log|warn|traceback|cache_(?!errors)|pgle|pallas|mosaic|tpu|jax2tf|_cuda"
)
# Without these a module may still compile, and then overwrite or misread its own buffers.
_NEEDED_TO_BE_RIGHT = re.compile(
    r"copy.insertion|layout.assignment|normalization|spmd|sharding|shardy"
)
_DUMP = re.compile(r".*\.after_(.+?)\.before_(.+)\.txt")


def _defaults(driver: Driver, job: Job) -> dict[str, dict[str, Any]]:
    with scratch_folder() as folder:
        run_program(driver, job, "read_defaults", file := Path(folder, "defaults.json"))
        found: dict[str, dict[str, Any]] = json.loads(file.read_text()) if file.exists() else {}
        return found


def old_defaults(sides: Sides, notes: list[str]) -> list[Workaround]:
    """Set back each default that changed, and turn off each new switch that is on."""
    old, new = (_defaults(sides.driver, job) for job in (sides.good, sides.bad))
    if len(old) < 2 or len(new) < 2:
        notes.append(
            "Not all the defaults of these releases could be read, so fewer cures were tried."
        )
    found = []
    for kind, off in (("options", False), ("flags", "false")):
        for name, value in new.get(kind, {}).items() if kind in old else ():
            is_new_switch = name not in old[kind] and (value is True or value == "true")
            was = off if is_new_switch else old[kind].get(name, value)
            is_for_a_gpu = "gpu" in name and not is_accelerator(sides.driver.backend_of(sides.bad))
            if was == value or was is None or is_for_a_gpu or _BESIDE_THE_POINT.search(name):
                continue
            about = (
                f"turn off {name}, which is new"
                if is_new_switch
                else f"set {name} as in {sides.good.environment.jax}"
            )
            option, flag = ({name: was}, "") if kind == "options" else ({}, f"--{name}={was}")
            found.append(
                Workaround(name, about, option=option, xla_flag=flag, reach=Reach.OLD_DEFAULT)
            )
    return found


def passes_off(sides: Sides, computation: str, stand_in: StandIn | None) -> list[Workaround]:
    """Disable each pass that changed the computation's module, and the one it may have died in."""
    with scratch_folder() as folder:
        name = re.sub(r"\W", ".", computation)
        flags = (
            f"--xla_dump_to={folder}",
            "--xla_dump_hlo_pass_re=.*",
            f"--xla_dump_hlo_module_re={name}",
        )
        job = stand_in.symptom.job if stand_in else sides.bad.with_overrides(collectors=())
        sides.driver.explain(job.with_overrides(xla_flags=flags), Probe(outlets=(folder,)))
        dumps = [
            found for file in sorted(folder.iterdir()) if (found := _DUMP.fullmatch(file.name))
        ]
    names = dict.fromkeys([dump[1] for dump in dumps] + [dump[2] for dump in dumps[-1:]])
    return [
        Workaround(
            f"without pass {name}",
            f"skip XLA's pass {name}",
            xla_flag=f"--xla_disable_hlo_passes={name}",
            reach=Reach.ONE_PASS,
        )
        for name in names
        if not (name.startswith("pipeline-") or _NEEDED_TO_BE_RIGHT.search(name))
    ]


def workarounds_to_try(
    symptom: Symptom, known: Sequence[Match], notes: list[str]
) -> list[Workaround]:
    """List the usual workarounds and those that the two sides suggest, the least change first."""
    every = symptom.usual_workarounds(known)
    if (sides := symptom.sides) and not symptom.advice:
        replayer = symptom.replayer(sides)
        call = replayer.guilty_calls()[1] if replayer else None
        every += old_defaults(sides, notes)
        every += passes_off(sides, call.name, symptom.stand_in) if call else []
    by_line: dict[str, Workaround] = {}
    for workaround in sorted(every, key=lambda each: each.reach):
        if symptom.may_be_xlas or not workaround.xla_flag:
            by_line.setdefault(workaround.line, workaround)
    return list(by_line.values())
