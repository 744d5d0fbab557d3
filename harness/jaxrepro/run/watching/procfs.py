"""Small readers for Linux's /proc. A process can end at any moment, so each may raise OSError."""

import contextlib
import os
import re
import stat
from dataclasses import dataclass

PAGE = os.sysconf("SC_PAGE_SIZE")


def read(path: str) -> str:
    # os.read, not open(): this runs for every thread, several times a second.
    descriptor = os.open(f"/proc/{path}", os.O_RDONLY)
    try:
        chunks = []
        while chunk := os.read(descriptor, 65536):
            chunks.append(chunk)
        return b"".join(chunks).decode(errors="replace")
    finally:
        os.close(descriptor)


def available() -> bool:
    return os.path.exists("/proc/self/task")


def stat_fields(path: str) -> list[str]:
    """Read the fields from the state on. The name before it may hold spaces and brackets."""
    fields = read(f"{path}/stat").rpartition(")")[2].split()
    if not fields:
        raise ProcessLookupError(path)
    return fields


def thread_ids(pid: int) -> list[int]:
    return [int(name) for name in os.listdir(f"/proc/{pid}/task")]


def _children_by_scan(pid: int) -> list[int]:
    found = []
    for other in all_pids():
        with contextlib.suppress(OSError):
            if parent(other) == pid:
                found.append(other)
    return found


def children(pid: int) -> list[int]:
    if not os.path.exists("/proc/thread-self/children"):  # a kernel option
        return _children_by_scan(pid)
    found: list[int] = []
    with contextlib.suppress(OSError):
        for tid in thread_ids(pid):
            with contextlib.suppress(OSError):
                found += map(int, read(f"{pid}/task/{tid}/children").split())
    return found


def descendants(pid: int) -> list[int]:
    """Parents before their children."""
    found = children(pid)
    for descendant in found:
        found += children(descendant)
    return list(dict.fromkeys(found))


def start_time(pid: int) -> str:
    """Read when a process started. With the id, that names it for good."""
    return stat_fields(str(pid))[19]


def resident_bytes(pid: int) -> int:
    return int(read(f"{pid}/statm").split()[1]) * PAGE


def proportional_bytes(pid: int) -> int:
    """Resident memory with shared pages split between their users. Exact, but slow."""
    match = re.search(r"^Pss:\s+(\d+)", read(f"{pid}/smaps_rollup"), re.MULTILINE)
    return int(match[1]) * 1024 if match else 0


def parent(pid: int) -> int:
    return int(stat_fields(str(pid))[1])


def all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def bytes_written(pid: int, tid: int) -> int:
    """Count what this one thread has written to files, pipes and terminals."""
    return int(read(f"{pid}/task/{tid}/io").partition("wchar:")[2].split()[0])


def signal_set(path: str, field: str) -> set[int] | None:
    """Read a set of signals. None where the kernel does not say, as under gVisor."""
    if not (match := re.search(rf"^{field}:\s+(\w+)", read(f"{path}/status"), re.MULTILINE)):
        return None
    return {bit + 1 for bit in range(64) if int(match[1], 16) >> bit & 1}


def open_paths(pid: int) -> set[str]:
    found = set()
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            found.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    return found


@dataclass(frozen=True)
class Descriptor:
    target: str
    readable: bool
    writable: bool
    is_file: bool


def descriptors(pid: int) -> dict[int, Descriptor]:
    found = {}
    for name in os.listdir(f"/proc/{pid}/fd"):
        link = f"/proc/{pid}/fd/{name}"
        mode = os.lstat(link).st_mode
        found[int(name)] = Descriptor(
            os.readlink(link),
            bool(mode & stat.S_IRUSR),
            bool(mode & stat.S_IWUSR),
            stat.S_ISREG(os.stat(link).st_mode) and os.readlink(link).startswith("/"),
        )
    return found


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    permissions: str
    inode: int
    path: str


def mappings(pid: int) -> list[Mapping]:
    found = []
    for line in read(f"{pid}/maps").splitlines():
        span, permissions, _, _, inode, *path = line.split(maxsplit=5)
        start, end = (int(bound, 16) for bound in span.split("-"))
        found.append(Mapping(start, end, permissions, int(inode), "".join(path)))
    return found


def read_memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)
