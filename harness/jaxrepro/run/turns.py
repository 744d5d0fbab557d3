"""Let live processes take turns, so that whatever slows the machine slows them all alike.

A script that states `takes_turns` finds a folder in JAXREPRO_TURNS. Before each timed step it
writes a line to the pipe `ask` there, and waits for one on the pipe `go`. It asks to run `alone`,
to run `shared` with the others that ask so, or says that it is `done` and goes on once all are.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from jaxrepro.system.accelerators import Cards
from jaxrepro.system.cores import claim_machine
from jaxrepro.system.errors import Cancelled
from jaxrepro.system.locks import POLL_S

SHARED, DONE, _LEFT = b"shared", b"done", b"left"


class Table:
    """The seats of one sitting. Together they have the cores alone."""

    def __init__(self, size: int) -> None:
        self.seats = [Seat(self) for _ in range(size)]  # those that have not left
        self.lock = threading.Lock()
        self._claiming = threading.Lock()
        self._claims: ExitStack | None = None

    def claim(self, *, cards: Cards, stop: threading.Event) -> None:
        # Not before all are installed, since an install needs a share of the cores.
        while not all(seat.is_installed for seat in list(self.seats)):
            if stop.wait(POLL_S):
                raise Cancelled
        with self._claiming:
            if self._claims is None:
                claims = ExitStack()
                claims.enter_context(claim_machine(alone=True, cards=cards, stop=stop))
                self._claims = claims

    def pass_the_turn(self) -> None:
        """Give the turn, once all wait, to the seat that has had the fewest."""
        if not self.seats and self._claims:
            self._claims.close()
        if not all(seat.request for seat in self.seats):
            return
        playing = [seat for seat in self.seats if seat.request != DONE]
        due = sorted(playing, key=lambda seat: seat.turns)[:1]
        if due and due[0].request == SHARED:
            due = [seat for seat in playing if seat.request == SHARED]
        for seat in due or self.seats:
            seat.go()


class Seat:
    def __init__(self, table: Table) -> None:
        self.is_installed = False
        self.request: bytes | None = None  # while it waits
        self.turns = 0
        self._table, self._go = table, -1
        self._asked_at = self._waited_s = 0.0

    @property
    def waited_s(self) -> float:
        with self._table.lock:
            return self._waited_s + (time.monotonic() - self._asked_at if self.request else 0)

    @contextmanager
    def taken(self, *, cards: Cards, stop: threading.Event) -> Iterator[None]:
        self.is_installed = True
        try:
            self._table.claim(cards=cards, stop=stop)
            yield
        finally:
            self.leave()

    def leave(self) -> None:
        with self._table.lock:
            if self in self._table.seats:
                self._table.seats.remove(self)
                self._table.pass_the_turn()

    def go(self) -> None:
        self._waited_s += time.monotonic() - self._asked_at
        self.request, self.turns = None, self.turns + 1
        os.write(self._go, b"\n")

    @contextmanager
    def listening(self, folder: Path) -> Iterator[dict[str, str]]:
        """Listen for the script's requests. Gives the variables that tell it where to ask."""
        folder.mkdir()
        with ExitStack() as held:
            pipes = []
            for name in ("ask", "go"):
                os.mkfifo(folder / name)
                pipes.append(os.open(folder / name, os.O_RDWR))
                held.callback(os.close, pipes[-1])
            ask, self._go = pipes
            (listener := threading.Thread(target=self._listen, args=(ask,))).start()
            try:
                yield {"JAXREPRO_TURNS": str(folder)}
            finally:
                os.write(ask, b"\n" + _LEFT + b"\n")
                listener.join()
                self.leave()

    def _listen(self, ask: int) -> None:
        with open(ask, "rb", closefd=False) as lines:
            while (request := lines.readline().strip()) != _LEFT:
                with self._table.lock:
                    if request and not self.request:
                        self.request, self._asked_at = request, time.monotonic()
                        self._table.pass_the_turn()
