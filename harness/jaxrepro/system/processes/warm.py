"""Lend out warm keepers, and keep the few that were used last."""

import atexit
import json
import os
import selectors
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from jaxrepro.system.errors import Cancelled
from jaxrepro.system.machine import usable_cores
from jaxrepro.system.processes.supervised import Keeper

IDLE_PER_CORE = 3
IMPORT_PATIENCE_S = 120
_PROGRAM = str(Path(__file__).with_name("warm_keeper.py"))
_WHEN_READY = b"{'is_ready': True}\n"


class Preload(NamedTuple):
    """What a script does first: it sets these variables, and imports these modules."""

    variables: tuple[tuple[str, str], ...]
    modules: tuple[str, ...]


_idle: list[tuple[object, Keeper]] = []  # each with its kind; the last was used last
_unfit: set[object] = set()
_lock = threading.Lock()


def _says_that_it_is_ready(keeper: Keeper, stop: threading.Event) -> bool:
    deadline = time.monotonic() + IMPORT_PATIENCE_S
    with selectors.DefaultSelector() as selector:
        selector.register(keeper.report, selectors.EVENT_READ)
        for stream in filter(None, (keeper.process.stdout, keeper.process.stderr)):
            selector.register(stream, selectors.EVENT_READ)
        while time.monotonic() < deadline and not stop.is_set():
            for key, _ in selector.select(0.1):
                if not (data := os.read(key.fd, 2**16)) or key.fd == keeper.report:
                    return data == _WHEN_READY
    return False


def _start(
    python: Path, preload: Preload, variables: Mapping[str, str], cwd: Path, stop: threading.Event
) -> Keeper | None:
    # The hook starts in each fork, with that run's own folders.
    env = {name: value for name, value in variables.items() if name != "PYTHONPATH"}
    argv = str(python), "-B", _PROGRAM, json.dumps(preload.modules)
    keeper = Keeper.start(*argv, env=env | dict(preload.variables), cwd=cwd)
    if _says_that_it_is_ready(keeper, stop):
        return keeper
    keeper.process.kill()
    keeper.close()
    if stop.is_set():
        raise Cancelled
    return None


def _take_idle(kind: object) -> Keeper | None:
    with _lock:
        places = [at for at, each in enumerate(_idle) if each[0] == kind]
        keeper = _idle.pop(places[-1])[1] if places else None
    if keeper and keeper.process.poll() is not None:
        keeper.close()
        return None
    return keeper


def end_idle_keepers(but: int = 0) -> None:
    with _lock:
        while len(_idle) > but:
            _idle.pop(0)[1].close()


atexit.register(end_idle_keepers)


@contextmanager
def warm_keeper(
    python: Path,
    preload: Preload,
    variables: Mapping[str, str],
    settings: object,
    cwd: Path,
    stop: threading.Event,
) -> Iterator[Keeper | None]:
    """Lend a keeper that has made these imports.

    None if these imports cannot be made ahead. Runs share a keeper if their `settings` agree.
    """
    kind = python, preload, settings
    keeper = (
        None
        if kind in _unfit
        else _take_idle(kind) or _start(python, preload, variables, cwd, stop)
    )
    if keeper is None:
        _unfit.add(kind)
        yield None
        return
    is_sound = True
    try:
        yield keeper
    except BaseException as error:
        is_sound = isinstance(error, Cancelled)
        raise
    finally:
        if is_sound:
            with _lock:
                _idle.append((kind, keeper))
            end_idle_keepers(but=IDLE_PER_CORE * usable_cores())
        else:
            keeper.close()
