"""Serve a folder to this machine only."""

import contextlib
import functools
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from jaxrepro.system.errors import UsageError

USUAL_PORT = 8000


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def loopback_server(folder: Path, port: int | None) -> ThreadingHTTPServer:
    """Make a server for the folder. With no port, it takes the usual one or else any free one."""
    handler = functools.partial(_QuietHandler, directory=str(folder.absolute()))
    if port is None:
        with contextlib.suppress(OSError):
            return ThreadingHTTPServer(("127.0.0.1", USUAL_PORT), handler)
    try:
        return ThreadingHTTPServer(("127.0.0.1", port or 0), handler)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port}: {error.strerror}.", "Choose another with --port."
        ) from error
