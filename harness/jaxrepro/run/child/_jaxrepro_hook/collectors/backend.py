"""Say which backend jax starts, why it is not another, and how much device memory the run takes."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys

from ..core import after_jax_import, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BRIDGE = "jax._src.xla_bridge"
_VISIBLE = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_WARNING = 30
_plugin_errors: list[str] = []
_warnings: list[str] = []


def name_of_backend(client: Any) -> str:
    """Give `cpu`, `cuda`, `rocm` or `tpu`. A client calls itself `gpu` for two of those."""
    started = sys.modules[_BRIDGE]._backends.items()
    return str(next((name for name, each in started if each is client), client.platform))


def _overhear(record: Any) -> bool:
    """Keep jax's complaint. A filter hears it without changing what is printed."""
    if record.levelno >= _WARNING:
        with contextlib.suppress(Exception):
            if record.exc_info:
                _plugin_errors.append(str(record.exc_info[1]))
            _warnings.append(record.getMessage())
    return True


def _has_chosen_the_cpu() -> bool:
    options = sys.modules["jax"].config.values
    names = ("jax_platforms", "jax_platform_name", "jax_xla_backend")
    is_named = any((options.get(name) or "").split(",")[0] == "cpu" for name in names)
    return is_named or any(os.environ.get(name) in ("", "-1") for name in _VISIBLE)


def _tell_the_peak(devices: list[Any], pid: int) -> None:
    with contextlib.suppress(Exception):
        if os.getpid() == pid:  # a forked child must not touch the driver
            tell(device_peak=sum(each.memory_stats()["peak_bytes_in_use"] for each in devices))


def _describe(bridge: Any) -> None:
    client = bridge._get_backend_uncached(None)
    name, devices = name_of_backend(client), client.local_devices()
    reasons = *_plugin_errors, bridge._backend_errors.get("cuda"), *_warnings
    tell(
        backend=name,
        device_kind=devices[0].device_kind,
        device_count=len(devices),
        chose_the_cpu=_has_chosen_the_cpu(),
        why_the_cpu=next(filter(None, reasons), "")[:1000],
    )
    if name != "cpu":
        atexit.register(_tell_the_peak, devices, os.getpid())


def _watch(_: object) -> None:
    bridge: Any = sys.modules.get(_BRIDGE)

    def backends() -> Any:
        is_first, started = not bridge._backends, original()
        if is_first:
            with contextlib.suppress(Exception):  # such as a platform that the program misnames
                _describe(bridge)
        return started

    with contextlib.suppress(AttributeError):
        original = bridge.backends
        if isinstance(bridge._backends, dict):
            bridge.logger.addFilter(_overhear)
            bridge.backends = backends


def start() -> None:
    after_jax_import.append(_watch)
