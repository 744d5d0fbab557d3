"""Where the time went and where the memory grew: by phase, and by function of the user's."""

from __future__ import annotations

import contextlib
import linecache
import re
import resource
import sys
import threading
from time import perf_counter

from .whose import is_users, site_of, users_frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Account = tuple[str, str, tuple[str, int, str]]  # the phase, jax's name for it, and the site
    Reading = tuple[float, float, float]  # seconds, CPU seconds, and peak megabytes

_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10
_accounts: dict[Account, list[float]] = {}  # a reading's three numbers, and a count
open_spans: dict[int, list[Account]] = {}  # by thread, the innermost last
_last_reading: dict[int, Reading] = {}
after_a_span: list[Callable[[Account, float], None]] = []  # each gets the account's count too


def reading() -> Reading:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return perf_counter(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _UNITS_PER_MB


def charge(account: Account, since: Reading, now: Reading) -> None:
    entry = _accounts.setdefault(account, [0.0, 0.0, 0.0, 0])
    for index in range(len(now)):
        entry[index] += now[index] - since[index]


def settle() -> None:
    """Charge this thread's time since it was last settled to its innermost span."""
    thread, now = threading.get_ident(), reading()
    if spans := open_spans.get(thread):
        charge(spans[-1], _last_reading[thread], now)
    _last_reading[thread] = now


def enter(account: Account, *, counts: bool = False) -> None:
    settle()
    open_spans.setdefault(threading.get_ident(), []).append(account)
    _accounts.setdefault(account, [0.0, 0.0, 0.0, 0])[-1] += counts


@contextlib.contextmanager
def span(phase: str, name: str, *, counts: bool = False) -> Iterator[None]:
    """Count the time inside towards this phase and function.

    A span inside another of its phase belongs to that one, as a nested jit's trace does.
    """
    spans = open_spans.setdefault(threading.get_ident(), [])
    if spans and spans[-1][0] == phase:
        yield
        return
    enter((phase, name, site_of(next(users_frames(), None))), counts=counts)
    try:
        yield
    finally:
        settle()
        account = spans.pop()
    for action in after_a_span:
        action(account, _accounts[account][-1])


def _users_functions() -> set[str]:
    # By __dict__, since asking a lazy module for an attribute would load it.
    spaces = (
        object.__getattribute__(m, "__dict__")
        for m in list(sys.modules.values())
        if isinstance(m, type(sys))
    )
    files = {space.get("__file__") for space in spaces} | {site[0] for _, _, site in _accounts}
    lines = (
        line for f in files if isinstance(f, str) and is_users(f) for line in linecache.getlines(f)
    )
    return {found[1] for line in lines if (found := re.match(r"\s*def (\w+)", line))}


def statement() -> list[dict[str, object]]:
    """List the costs so far.

    A computation that the user did not define is listed under the function that called it.
    """
    own = _users_functions()
    return [
        {
            "phase": phase,
            "function": name if name in own or phase == "import" else caller,
            "file": file,
            "line": line,
            "seconds": seconds,
            "cpu_s": cpu_s,
            "mb": megabytes,
            "count": count,
        }
        for (phase, name, (file, line, caller)), (seconds, cpu_s, megabytes, count) in list(
            _accounts.items()
        )
    ]
