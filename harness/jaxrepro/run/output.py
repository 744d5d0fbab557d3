"""Keep the end of a job's output and its METRIC lines, in bounded memory."""

import math
import re

TAIL_BYTES = 32 * 1024
MAX_METRICS = 200
MAX_METRIC_LINE = 512
_METRIC = re.compile(rb"METRIC[ \t]+([^\s=]{1,100})[ \t]*=[ \t]*(\S{1,64})[ \t\r]*\n")


class Output:
    def __init__(self) -> None:
        self.metrics: dict[str, float] = {}
        self._tail = b""
        self._cut = self._finished = False
        # Per stream, the line in progress; the leading newline marks that we saw its start.
        self._pending: dict[int, bytes] = {}

    def feed(self, stream: int, data: bytes) -> None:
        if self._finished:
            return
        self._cut |= len(self._tail) + len(data) > TAIL_BYTES
        self._tail = (self._tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        self._scan(stream, data)

    def finish(self) -> None:
        """Take the lines in progress as whole, and ignore whatever comes later."""
        self._finished = True
        for stream in list(self._pending):
            self._scan(stream, b"\n")

    def _scan(self, stream: int, data: bytes) -> None:
        text = self._pending.get(stream, b"\n") + data
        position = 0
        while (position := text.find(b"\nMETRIC", position) + 1) > 0:
            if match := _METRIC.match(text, position, position + MAX_METRIC_LINE):
                self._keep(match[1].decode(errors="replace"), match[2])
        line_start = text.rfind(b"\n", -MAX_METRIC_LINE - 1)
        self._pending[stream] = text[line_start:] if line_start >= 0 else b""

    def _keep(self, name: str, number: bytes) -> None:
        try:
            value = float(number)
        except ValueError:
            return
        if math.isfinite(value) and (name in self.metrics or len(self.metrics) < MAX_METRICS):
            self.metrics[name] = value

    def tail(self) -> str:
        text = self._tail.decode(errors="replace")
        # Half a path at the cut would slip past the scrubber.
        return re.sub(r"\A\S{0,500}", "", text) if self._cut else text
