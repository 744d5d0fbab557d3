"""Put uv at FOLDER/bin/uv, using whatever this Python has. Run by the Makefile."""

import shutil
import subprocess
import sys
from pathlib import Path


def succeeds(*command: str) -> bool:
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0


def main(folder: Path) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before any version check
        sys.exit("jaxrepro needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...")
    shutil.rmtree(folder, ignore_errors=True)
    if installed := shutil.which("uv"):
        (folder / "bin").mkdir(parents=True)
        (folder / "bin/uv").symlink_to(installed)
        return
    install = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    # Debian ships venv and pip apart from Python, so either may be missing.
    if succeeds(sys.executable, "-m", "venv", str(folder)):
        done = succeeds(str(folder / "bin/python"), *install)
    else:
        shutil.rmtree(folder, ignore_errors=True)
        done = succeeds(sys.executable, *install, "--target", str(folder))
    if not done:
        shutil.rmtree(folder, ignore_errors=True)
        sys.exit(
            "Could not install uv. Check that pip can reach a package index, "
            "or install uv or python3-venv, then run make again."
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
