"""Say when a computation uses infeed or outfeed: then any thread could end a wait inside XLA."""

from __future__ import annotations

import sys

from ..core import after_jax_import, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _watch(primitive: Any) -> None:
    def bind(*args: object, **params: object) -> object:
        tell(uses_feeds=True)
        return type(primitive).bind(primitive, *args, **params)

    primitive.bind = bind


def _watch_both(_: object) -> None:
    for name in ("infeed_p", "outfeed_p"):  # newer releases have neither
        if primitive := getattr(sys.modules.get("jax._src.lax.lax"), name, None):
            _watch(primitive)


def start() -> None:
    after_jax_import.append(_watch_both)
