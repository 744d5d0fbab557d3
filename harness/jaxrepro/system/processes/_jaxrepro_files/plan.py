"""What the harness tells a keeper about a run's files, and what the keeper tells back."""

from __future__ import annotations

from typing import TypedDict


class Plan(TypedDict):
    way: str  # view, copy, or plain copy, which the harness itself has made
    workshop: str  # the folder for the layers, or the root of the copy
    outlets: list[str]  # folders of ours, in which the run really writes
    unchanging: list[str]  # folders of ours, whose files need no stamps
    confines_signals: bool
    notes: str  # the file for the notes


class Notes(TypedDict):
    stamps: dict[str, str] | None  # None if the run may have read more
    layers: dict[str, str]  # of a view: by the folder that each covers, where its changes are
    changed: list[str]  # in a copy: the real paths that it may have changed
