"""Where things live, in a checkout and outside one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent.parent


def checkout() -> Path | None:
    """The repository that this package runs from, or None when it is installed from a wheel."""
    root = PACKAGE.parent.parent
    return root if (root / "repros").is_dir() and (root / "pyproject.toml").is_file() else None


def corpus_dir() -> Path:
    return (checkout() or PACKAGE) / "repros"


def timings_dir() -> Path:
    return (checkout() or PACKAGE) / "timings"


def reference_results_dir() -> Path:
    return (checkout() or PACKAGE) / "results"


def cache_dir() -> Path:
    chosen = os.environ.get("JAXREPRO_CACHE")
    return (
        Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("jaxrepro")
    )


def bytecode_dir() -> Path:
    return cache_dir() / "bytecode"


def data_dir() -> Path:
    return platformdirs.user_data_path("jaxrepro")


def results_dir() -> Path:
    """results/ while working inside the checkout, so that runs elsewhere do not dirty it."""
    if chosen := os.environ.get("JAXREPRO_RESULTS"):
        return Path(chosen).expanduser().resolve()
    root = checkout()
    if root and Path.cwd().is_relative_to(root):
        return root / "results"
    return data_dir() / "results"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a file to write, which then takes the place of `path` whole.

    Each writer gets its own.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
