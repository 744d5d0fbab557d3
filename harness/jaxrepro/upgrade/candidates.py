"""Workarounds that are read from the releases and the module: old defaults, and XLA's passes."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from jaxrepro.machine import this_machine
from jaxrepro.runner.job import Job
from jaxrepro.runner.probe import Probe
from jaxrepro.search.axes.workarounds import Reach, Workaround
from jaxrepro.search.driver import Driver
from jaxrepro.upgrade.own_programs import run_program
from jaxrepro.upgrade.sides import Sides

# These change only what is logged or cached, or are for other hardware.
_BESIDE_THE_POINT = re.compile(
    r"dump|_log|warn|traceback|cache_(?!errors)|pgle|pallas|mosaic|tpu|jax2tf|_cuda"
)
_DUMP = re.compile(r".*\.after_(.+?)\.before_(.+)\.txt")


def _defaults(driver: Driver, job: Job) -> dict[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory(prefix="jaxrepro-") as folder:
        run_program(driver, job, "read_defaults", file := Path(folder, "defaults.json"))
        found: dict[str, dict[str, Any]] = json.loads(file.read_text()) if file.exists() else {}
        return found


def old_defaults(sides: Sides, notes: list[str]) -> list[Workaround]:
    """Each default that changed, set back; and each new switch that is on, turned off."""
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
            is_for_a_gpu = "gpu" in name and not this_machine()["gpus"]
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


def passes_off(sides: Sides, computation: str) -> list[Workaround]:
    """Each pass that changed the computation's module, and the one that it may have died in."""
    with tempfile.TemporaryDirectory(prefix="jaxrepro-") as folder:
        name = re.sub(r"\W", ".", computation)
        flags = (
            f"--xla_dump_to={folder}",
            "--xla_dump_hlo_pass_re=.*",
            f"--xla_dump_hlo_module_re={name}",
        )
        sides.driver.explain(
            sides.bad.with_overrides(xla_flags=flags, collectors=("private_files",)), Probe()
        )
        dumps = [
            found
            for file in sorted(Path(folder).iterdir())
            if (found := _DUMP.fullmatch(file.name))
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
        if not name.startswith("pipeline-")
    ]
