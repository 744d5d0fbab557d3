"""Run the program as if one small edit had been made to it, for a workaround that is no setting."""

from __future__ import annotations

import functools
import os

from ..core import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _spawn(multiprocessing: Any) -> None:
    multiprocessing.set_start_method("spawn")


def _leave_shard_map_unchecked(jax: Any) -> None:
    shard_map = jax.shard_map

    @functools.wraps(shard_map)
    def unchecked(*args: Any, **keywords: Any) -> Any:
        return shard_map(*args, **{**keywords, "check_vma": False})

    jax.shard_map = unchecked


_EDITS = {"spawn": ("multiprocessing", _spawn), "check_vma": ("jax", _leave_shard_map_unchecked)}


def start() -> None:
    after_import(*_EDITS[os.environ["JAXREPRO_EDIT"]])
