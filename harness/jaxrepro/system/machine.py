"""Facts about this machine. None of them names it or its user."""

import functools
import math
import os
import platform
import re
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import NotRequired, TypedDict

from jaxrepro.system.hashing import digest
from jaxrepro.system.processor import InstructionLimit, Processor, chosen_limit, parse_cpuinfo
from jaxrepro.system.units import GIB


class Machine(TypedDict):
    id: str
    os: str
    arch: str
    libc: str
    cpu: str
    cores: int
    memory_gb: int
    gpus: list[str]
    # Older records lack these.
    vendor: NotRequired[str]
    family: NotRequired[str]
    model: NotRequired[str]
    vector_extensions: NotRequired[list[str]]


def _read(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def _field(text: str, name: str) -> str:
    match = re.search(rf"^{name}\s*:\s*(.+)$", text, re.MULTILINE)
    return match[1].strip() if match else ""


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Our control group and its parents: in version 2's one tree, and in version 1's own."""
    for line in _read("/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents):
                yield Path("/sys/fs/cgroup", controller if controllers else "", level)


def _limits(controller: str, *file_sets: tuple[str, ...]) -> Iterator[list[int]]:
    """The numbers in each set of files that states a limit. "max" and -1 mean none."""
    for folder in _cgroup_folders(controller):
        for names in file_sets:
            fields = [field for name in names for field in _read(folder / name).split()]
            if fields and all(map(str.isdigit, fields)):
                yield list(map(int, fields))


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _limits("cpu", ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min([cores or 1, *(math.ceil(numbers[0] / numbers[-1]) for numbers in quotas)])


@functools.cache
def total_memory() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = _limits("memory", ("memory.max",), ("memory.limit_in_bytes",))
    return min([physical, *(numbers[0] for numbers in limits)])


def available_memory() -> int:
    available = _field(_read("/proc/meminfo"), "MemAvailable")
    return min(int(available.split()[0]) * 1024, total_memory()) if available else total_memory()


def gpus() -> list[str]:
    """The NVIDIA GPUs that a child could open."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    cards = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    model = _field(_read(cards[0]), "Model") if cards else ""
    devices = list(Path("/dev").glob("nvidia[0-9]*"))
    # WSL has one device for GPUs of any make, and holds CUDA's library only for NVIDIA's.
    if not devices and any(Path("/usr/lib/wsl/lib").glob("libcuda.so*")):
        devices = list(Path("/dev").glob("dxg"))
    return [model or "NVIDIA GPU" for _ in devices]


@functools.cache
def _processor() -> Processor:
    return parse_cpuinfo(_read("/proc/cpuinfo"))


def instruction_limit() -> InstructionLimit | None:
    """Set when this machine stands in for one with a smaller processor."""
    return chosen_limit(_processor().extensions)


@functools.cache
def this_machine() -> Machine:
    processor, limit = _processor(), instruction_limit()
    extensions = limit.allowed(processor.extensions) if limit else processor.extensions
    cores, memory_gb, cards = usable_cores(), round(total_memory() / GIB), gpus()
    # Like hardware can still time differently, so the id also holds a one-way trace of the
    # installation. JAXREPRO_MACHINE replaces that for pools of interchangeable machines.
    installation = os.environ.get("JAXREPRO_MACHINE") or _read("/etc/machine-id") or platform.node()
    identity = digest(installation, astuple(processor), extensions, cores, memory_gb, cards)
    kernel = re.match(r"[\d.]*", platform.release())  # a kernel's suffix can name its builder
    return Machine(
        id="m" + identity[:7],
        os=f"{platform.system()} {kernel[0] if kernel else ''}",
        arch=platform.machine(),
        libc=" ".join(platform.libc_ver()).strip(),
        cpu=processor.name or platform.machine(),
        cores=cores,
        memory_gb=memory_gb,
        gpus=cards,
        vendor=processor.vendor,
        family=processor.family,
        model=processor.model,
        vector_extensions=extensions,
    )


def processor_text(machine: Machine) -> str:
    """Such as "AMD EPYC (family 25, model 1; avx fma avx2)"."""
    if not machine.get("family"):
        return machine["cpu"]
    extensions = " ".join(machine.get("vector_extensions", []))
    return (
        f"{machine['cpu']} (family {machine['family']}, model {machine.get('model')}; {extensions})"
    )
