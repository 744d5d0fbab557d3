"""Remove a folder of ours, whatever rights a run has left on the folders in it."""

from __future__ import annotations

import contextlib
import os
import shutil


def remove_folder(top: str | os.PathLike[str]) -> None:
    shutil.rmtree(top, ignore_errors=True)
    if os.path.lexists(top):
        for parent, names, _ in os.walk(top):
            for folder in (os.path.join(parent, name) for name in names):
                with contextlib.suppress(OSError):
                    if not os.path.islink(folder):
                        os.chmod(folder, 0o700)
        shutil.rmtree(top, ignore_errors=True)
