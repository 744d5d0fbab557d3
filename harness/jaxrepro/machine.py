"""Facts about this machine. None of them names it or its user."""

import functools
import math
import os
import platform
import re
from pathlib import Path
from typing import TypedDict

from jaxrepro.hashing import digest
from jaxrepro.units import GIB


class Machine(TypedDict):
    id: str
    os: str
    arch: str
    libc: str
    cpu: str
    cores: int
    memory_gb: int
    gpus: list[str]


def _read(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def _field(text: str, name: str) -> str:
    match = re.search(rf"^{name}\s*:\s*(.+)$", text, re.MULTILINE)
    return match[1].strip() if match else ""


def _cgroup_limits(name: str) -> list[list[str]]:
    """The fields of one cgroup v2 file, for our group and each parent that sets a limit."""
    group = re.search(r"^0::/(.*)$", _read("/proc/self/cgroup"), re.MULTILINE)
    own = Path(group[1] if group else "")
    found = (_read(Path("/sys/fs/cgroup", level, name)).split() for level in (own, *own.parents))
    return [fields for fields in found if fields and fields[0].isdigit()]


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [math.ceil(int(quota) / int(period)) for quota, period in _cgroup_limits("cpu.max")]
    return min([cores or 1, *quotas])


@functools.cache
def total_memory() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(int(fields[0]) for fields in _cgroup_limits("memory.max"))])


def available_memory() -> int:
    available = _field(_read("/proc/meminfo"), "MemAvailable")
    return min(int(available.split()[0]) * 1024, total_memory()) if available else total_memory()


def gpus() -> list[str]:
    """The NVIDIA GPUs that a child could open."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    cards = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    model = _field(_read(cards[0]), "Model") if cards else ""
    return [model or "NVIDIA GPU" for _ in Path("/dev").glob("nvidia[0-9]*")]


@functools.cache
def this_machine() -> Machine:
    cpu = _field(_read("/proc/cpuinfo"), "model name") or platform.machine()
    cores, memory_gb, cards = usable_cores(), round(total_memory() / GIB), gpus()
    # Like hardware can still time differently, so the id also holds a one-way trace of the
    # installation. JAXREPRO_MACHINE replaces that for pools of interchangeable machines.
    installation = os.environ.get("JAXREPRO_MACHINE") or _read("/etc/machine-id") or platform.node()
    kernel = re.match(r"[\d.]*", platform.release())  # a kernel's suffix can name its builder
    return Machine(
        id="m" + digest("jaxrepro", installation, cpu, cores, memory_gb, cards)[:7],
        os=f"{platform.system()} {kernel[0] if kernel else ''}",
        arch=platform.machine(),
        libc=" ".join(platform.libc_ver()).strip(),
        cpu=cpu,
        cores=cores,
        memory_gb=memory_gb,
        gpus=cards,
    )
