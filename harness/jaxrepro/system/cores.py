"""Keep timings apart from other work, and GPU jobs from each other, across all commands."""

import os
import platform
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from jaxrepro.system import paths
from jaxrepro.system.accelerators import ALL_CARDS, Cards
from jaxrepro.system.hashing import digest
from jaxrepro.system.locks import lock


def _host_locks(*group: str) -> Path:
    # Hosts can share a cache, as they share a home folder, and still have cores of their own.
    return paths.cache_dir() / "locks" / digest(platform.node(), *group)


@contextmanager
def claim_cards(cards: Cards, stop: threading.Event) -> Iterator[None]:
    """Wait until no other job uses any of these cards.

    jax takes three quarters of each card's memory as it starts, so two jobs cannot share one.
    """
    with ExitStack() as held:
        if cards:
            held.enter_context(lock(_host_locks() / "cards", shared=cards != ALL_CARDS, stop=stop))
        for card in sorted(cards):
            held.enter_context(lock(_host_locks() / f"card-{card}", stop=stop))
        yield


@contextmanager
def claim_cores(
    *, alone: bool, stop: threading.Event | None = None, folder: Path | None = None
) -> Iterator[None]:
    folder = folder or _host_locks(*os.environ.get("JAXREPRO_TIMING_GROUP", "").split())
    with ExitStack() as held:
        # Whoever waits keeps the gate, so that a stream of ordinary jobs cannot starve a timing.
        with lock(folder / "gate", stop=stop):
            held.enter_context(lock(folder / "cores", shared=not alone, stop=stop))
        yield


@contextmanager
def claim_machine(*, alone: bool, cards: Cards, stop: threading.Event) -> Iterator[None]:
    with claim_cards(cards, stop), claim_cores(alone=alone, stop=stop):
        yield
