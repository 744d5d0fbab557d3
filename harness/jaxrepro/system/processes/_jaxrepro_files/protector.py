"""Set up the protection of one run, and answer its calls until it ends."""

from __future__ import annotations

import contextlib
import marshal
import os
import select
import socket
import time

from . import landlock
from .calls import Use
from .lazy_copy import Copy
from .listener import Call, Listener, pause_calls_from_now_on
from .places import Refused, holds_no_files
from .stamps import Reads
from .view import View, enter_namespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan import Notes, Plan


class Protector:
    """It is made before the fork. The child calls `confine`, and the keeper all the rest."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._reads = plan, Reads()
        self._unchanging = tuple(f"{folder}/" for folder in plan["unchanging"])
        self._ours, self._theirs = socket.socketpair()
        self._listener: Listener | None = None
        self._files: View | Copy | None = None
        self._refusal = ""

    def confine(self) -> None:
        plan, descriptors = self._plan, []
        if plan["way"] == "view":
            descriptors = enter_namespace(plan["outlets"], plan["workshop"])
        elif landlock.version():
            landlock.allow_writes_only_in(plan["outlets"])
        if plan["confines_signals"]:
            landlock.allow_signals_only_within()
        if plan["way"] != "plain copy":
            descriptors.insert(0, pause_calls_from_now_on())
            socket.send_fds(self._theirs, [b"."], descriptors)
        for descriptor in (*descriptors, self._ours.detach(), self._theirs.detach()):
            os.close(descriptor)

    def listen(self) -> None:
        self._theirs.close()
        with self._ours:
            descriptors = socket.recv_fds(self._ours, 1, 8)[1]
        if not descriptors:
            return
        plan, listener = self._plan, Listener(descriptors[0])
        self._listener = listener
        if plan["way"] == "view":
            self._files = View(descriptors[1:], plan["outlets"], plan["workshop"])
        else:
            self._files = Copy(plan["workshop"], plan["outlets"], listener.lend)

    def answer_calls_until(self, descriptors: list[int], seconds: float | None) -> list[int]:
        """Answer paused calls until a descriptor is readable or the time is up.

        Returns those that became readable; none after a refusal, when the run must be ended.
        """
        waiting, listener = select.poll(), self._listener
        for descriptor in (*descriptors, *([listener.descriptor] if listener else [])):
            waiting.register(descriptor, select.POLLIN)
        deadline = None if seconds is None else time.monotonic() + seconds
        while deadline is None or (left_s := deadline - time.monotonic()) > 0:
            events = dict(waiting.poll(None if deadline is None else 1000 * left_s))
            if listener and (event := events.pop(listener.descriptor, 0)):
                if not event & select.POLLIN:  # its last process has ended
                    waiting.unregister(listener.descriptor)
                elif not self._answer_a_call(listener):
                    break
            if events:
                return list(events)
        return []

    def _answer_a_call(self, listener: Listener) -> bool:
        """Answer one call, or give False and leave it paused, so the program sees no refusal."""
        if (call := listener.next_call()) is None:
            return True
        try:
            if not listener.read_paths(call):
                self._reads.are_all_known = False
                if isinstance(self._files, Copy):  # it would find files that are not yet copied
                    raise Refused("has a process that hides its memory, and so its calls")
            listener.answer(call, self._prepare(call))
        except (Refused, OSError) as why:
            if listener.is_waiting(call):
                cause = why if isinstance(why, Refused) else f"could not be given its files ({why})"
                self._refusal = self._refusal or str(cause)
                return False
        return True

    def _prepare(self, call: Call) -> int | None:
        files, reads = self._files, self._reads
        assert files
        reads.are_all_known &= not call.reaches_the_network
        for access in call.accesses:
            if access.use in (Use.LOOK, Use.READ) and access.path.startswith(self._unchanging):
                return None
            if (path := files.real_path(call, access)) and not holds_no_files(path):
                if reads.note(path, is_opened=access.use is Use.READ):
                    files.refresh(call, access)
                if access.use is Use.MOVE:
                    reads.note_all_in(path)
        return files.prepare(call, lambda path: reads.stamps.get(path, ""))

    def finish(self) -> str:
        """Write the notes. Returns what was refused, if anything was."""
        files, reads = self._files, self._reads
        if not (files and self._listener):
            return ""
        self._listener.close()
        files.close()
        notes: Notes = {
            "stamps": reads.stamps if reads.are_all_known else None,
            "layers": files.layers if isinstance(files, View) else {},
            "changed": sorted(files.changed) if isinstance(files, Copy) else [],
        }
        # On a full disk the run still has its verdict. Without the stamps it is just not reused.
        for kept in (notes, notes | {"stamps": None}):
            with contextlib.suppress(OSError):
                with open(partial := f"{self._plan['notes']}.new", "wb") as file:
                    file.write(marshal.dumps(kept, 4))  # type: ignore[arg-type]
                os.replace(partial, self._plan["notes"])
                break
        return self._refusal
