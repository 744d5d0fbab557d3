"""A user's files on machines that offer more or less, and a way to see that none has changed."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from conftest import ROOT, Workspace
from jaxrepro.system.processes._jaxrepro_files import landlock
from jaxrepro.system.processes._jaxrepro_files.removal import remove_folder
from restricted import UNPRIVILEGED

VIEW, USERS_VIEW, COPY, USERS_COPY = "nothing", "root", "namespaces", "namespaces,root"
PLAIN_COPY, UNPROTECTED = "namespaces,seccomp", "namespaces,landlock"
VIEWS, COPIES = (VIEW, USERS_VIEW), (COPY, USERS_COPY)


class Machine(Workspace):
    """The user has project/, home/, elsewhere/ and tmp/. It is named by what it lacks."""

    def __init__(self, top, lacks):
        super().__init__(top / "user/project")
        self.top, self.user, self.lacks = top, top / "user", lacks
        for name in ("project", "home", "elsewhere"):
            (self.user / name).mkdir(parents=True)
        (top / "tmp").mkdir()
        self.results = top / "results"
        self.env = {name: value for name, value in self.env.items() if "XDG_" not in name}
        self.env |= {
            "HOME": str(self.user / "home"),
            "TMPDIR": str(top / "tmp"),
            "JAXREPRO_RESULTS": str(self.results),
            "JAXREPRO_CACHE": str(top / "cache"),
        }
        self.prefix = (sys.executable, ROOT / "tests/restricted.py", lacks)
        self.kept_owners = set()

    def hand_over(self):
        if "root" in self.lacks and os.geteuid() == 0:
            for path in {self.top, *self.top.rglob("*")} - self.kept_owners:
                if path.lstat().st_uid == 0:
                    os.lchown(path, UNPRIVILEGED, UNPRIVILEGED)

    def start(self, *args, prefix=(), **options):
        self.hand_over()
        return super().start(*args, prefix=(*prefix, *self.prefix), **options)

    def write(self, files):
        for name, text in files.items():
            (path := self.user / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def snapshot(self):
        def facts(path):
            status = path.lstat()
            content = path.read_bytes() if path.is_file() and not path.is_symlink() else None
            return status.st_mode, status.st_ino, status.st_mtime_ns, content

        return {path: facts(path) for path in self.user.rglob("*")}

    @contextmanager
    def changing_nothing(self):
        before = self.snapshot()
        yield
        assert self.snapshot() == before


@contextmanager
def machine_without(lacks):
    if "namespaces" not in lacks:
        trial = [sys.executable, ROOT / "tests/restricted.py", lacks, "/usr/bin/unshare", "-Urm"]
        if subprocess.run([*trial, "true"], capture_output=True).returncode:
            pytest.skip("this machine allows no user namespace")
    elif "landlock" not in lacks and not landlock.version():
        pytest.skip("this machine has no Landlock")
    # Not pytest's tmp_path, which only its owner may enter.
    machine = Machine(Path(tempfile.mkdtemp(prefix="machine-")).resolve(), lacks)
    try:
        yield machine
    finally:
        for process in machine.started:
            process.kill()
            process.wait()
        remove_folder(machine.top)


def on(*machines):
    return pytest.mark.parametrize("machine", machines, indirect=True)
