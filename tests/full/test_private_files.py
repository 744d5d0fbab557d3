"""Every run of a user's program starts from their files as they are, and leaves them so."""

import os
import pty
import random
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from conftest import BIN, HERE, KNOWS_RELEASE, ROOT, eventually, in_namespace
from jaxrepro.system.processes._jaxrepro_files.lazy_copy import MAX_FILE_TO_READ
from machines import (
    COPIES,
    COPY,
    PLAIN_COPY,
    UNPROTECTED,
    USERS_COPY,
    USERS_VIEW,
    VIEW,
    VIEWS,
    machine_without,
    on,
)
from restricted import SHARED_GROUP, UNPRIVILEGED

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it gives files to other owners")
TRAINER = """
    import glob, os, sqlite3, subprocess
    assert glob.glob("ckpt/*") == ["ckpt/10"], "it does not start from the user's files"
    db = sqlite3.connect("data/metrics.db")
    db.execute("create table losses(step)")
    db.commit()
    os.rename("ckpt/10", "ckpt/previous")
    os.mkdir("ckpt/20")
    open("ckpt/20/weights", "w").write(open("ckpt/previous/weights").read() + " and more")
    subprocess.run("rm -r ckpt/previous data/old; echo 20 >> .state/log", shell=True, check=True)
    open(os.path.expanduser("~/.cache/model/best"), "w").write("20")
    assert glob.glob("ckpt/*") == ["ckpt/20"] and open(".state/log").read() == "10 20\\n"
    raise FloatingPointError("the loss is nan")
"""


def with_a_trainer(machine):
    machine.write(
        {
            "project/ckpt/10/weights": "ten",
            "project/.state/log": "10 ",
            "elsewhere/old/run": "precious",
            "home/.cache/model/best": "10",
        }
    )
    (machine.folder / "data").symlink_to(machine.user / "elsewhere")
    return machine.script(TRAINER, "train.py")


def plant_random_files(machine, seed):
    draw = random.Random(seed)
    for top in ("project", "elsewhere", "home"):
        for name in ("a/a", "a/b/a", "b", "ckpt/a/b", "ckpt/b", ".hidden/a", "odd, name:\n/a"):
            if draw.random() < 0.85:
                machine.write({f"{top}/{name}": top + name})
    (machine.folder / "big").write_bytes(b"x" * (MAX_FILE_TO_READ + 1))
    (machine.folder / "data").symlink_to(machine.user / "elsewhere")
    for number, path in enumerate(sorted(machine.user.rglob("*"))):
        os.utime(path, (1000 + number,) * 2, follow_symlinks=False)


@on(*VIEWS, *COPIES)
@pytest.mark.parametrize("seed", range(8, 8 + int(os.environ.get("JAXREPRO_TEST_SEEDS", 1))))
def test_random_work_on_files_ends_as_on_the_real_ones_and_changes_none(machine, seed):
    plant_random_files(machine, seed)
    (walk := machine.top / "walk.py").write_text((ROOT / "tests/file_walk.py").read_text())
    command = f"python {walk} {seed} 300 > {machine.top.name}.txt; mv {machine.top.name}.txt trace"
    with machine.changing_nothing():
        (record,) = machine("run", "--command", command, *HERE, "--json", status=0).lines
    kept = Path(machine("show", record["id"], "--json").lines[0]["kept_in"])
    machine("run", "--command", command, *HERE, "--in-place", status=0)
    private, real = (
        [line for line in (top / "trace").read_text().splitlines() if machine.top.name not in line]
        for top in (kept / "files", machine.folder)
    )
    assert private == real
    assert len(real) > 300


@on(*VIEWS, *COPIES)
def test_no_command_changes_a_file_or_starts_from_another_runs(machine):
    script, out = with_a_trainer(machine), machine.top / "out"
    with machine.changing_nothing():
        runs = machine("run", script, *HERE, "--repeat", 3, "--json", status=1).lines
        runs += machine("time", script, *HERE, "--repeat", 1, "--json", status=1).lines
        runs += machine("check", script, *HERE, "--json", status=1).lines
        assert "FloatingPointError" in machine("guard", script, *HERE, status=1).stderr
        triage = machine("triage", script, *HERE, "--out", out, "--archive", "--json", status=0)
        reduction = machine("reduce", script, *HERE, "--out", out / "small.py", "--json", status=0)
    assert {run["kind"] for run in runs} == {"FloatingPointError"}
    assert triage.lines[0]["failures"] == triage.lines[0]["runs"]
    assert "will run many times" in triage.stderr
    assert reduction.lines[0]["lines"] == 1
    assert not list((machine.top / "tmp").iterdir())


@pytest.mark.parametrize("way", ["", "copy"])
def test_searches_over_releases_see_the_same_files_in_each_run(jaxrepro, way):
    source = f"""{KNOWS_RELEASE}import glob
step = max(map(int, os.listdir("ckpt")))
open(f"ckpt/{{step + 1}}", "w").write("0.9" if JAX < "0.4.34" else "0.1")
os.remove(f"ckpt/{{step}}")
print("accuracy", open(max(glob.glob("ckpt/*"))).read())
assert step != 1 or JAX < "0.4.34" or not sys.argv[1:]
"""
    script, env = jaxrepro.script(source), {"JAXREPRO_FILES": way}
    jaxrepro.script("0.5", "ckpt/1")
    flags = ("--jax", "0.4.31..0.4.35", "--no-blame", "--json", "--", "strict")
    (answer,) = jaxrepro("bisect", script, *flags, env=env, status=0).lines
    assert [change["after"] for change in answer["changes"]] == ["0.4.34"]
    flags = ("--good", "0.4.33", "--bad", "0.4.34", "--releases", "none", "--no-workarounds")
    (case,) = jaxrepro("triage", script, *flags, "--json", env=env, status=0).lines
    assert (case["output"]["good"], case["output"]["bad"]) == ("accuracy 0.9", "accuracy 0.1")
    assert "ckpt/2" in case["compared"]
    assert {p.name: p.read_text() for p in (jaxrepro.folder / "ckpt").iterdir()} == {"1": "0.5"}


@on(*VIEWS)
def test_a_run_that_starts_from_the_root_folder_can_write(machine):
    source = "from os import *; here = getcwd(); listdir('/'); chdir('/'); mknod(here[1:] + '/log')"
    script = machine.script(source)
    with machine.changing_nothing():
        (record,) = machine("run", script, *HERE, "--json", status=0).lines
    assert record["wrote"] == ["log"]


@pytest.mark.parametrize("way", ["", "copy"])
def test_building_a_project_changes_none_of_its_files(jaxrepro, way):
    setup = """
        import os, setuptools
        os.system("rm -f notes.txt")
        open("stamp.py", "w").write("BUILT = True")
        setuptools.setup(name="stamped", version="1", py_modules=["stamp"])
    """
    jaxrepro.script(setup, "library/setup.py")
    jaxrepro.script("keep me", "library/notes.txt")
    flags = ("--command", "python -c 'import stamp'", "--with", "./library", "--jax", "0.4.38")
    jaxrepro("run", *flags, env={"JAXREPRO_FILES": way}, status=0)
    assert sorted(os.listdir(jaxrepro.folder / "library")) == ["notes.txt", "setup.py"]


@on(USERS_VIEW, USERS_COPY)
def test_a_reduction_keeps_a_full_path_as_an_argument(machine):
    script = machine.script("import sys\nsize = 3\nopen(sys.argv[1], 'w').read()")
    out, log = machine.top / "small.py", machine.user / "elsewhere/log"
    with machine.changing_nothing():
        machine("reduce", script, *HERE, "--out", out, "--", log, status=0)
    assert "size" not in out.read_text()
    assert str(machine.user) not in out.read_text()


@on(USERS_VIEW, USERS_COPY)
def test_show_says_what_it_wrote_and_where_that_is_kept(machine):
    (record,) = machine("run", with_a_trainer(machine), *HERE, "--json").lines
    own = [name for name in record["wrote"] if not name.startswith("/")]
    assert set(own) - {"ckpt/10/weights"} == {
        *(".state/log", "ckpt/10", "ckpt/20/weights", "~/.cache/model/best")
    }
    assert "ckpt/10" in record["deleted"]
    lines = machine("show", status=0).stdout.splitlines()
    (kept,) = (Path(line.split()[-1]) for line in lines if line.startswith("  kept in"))
    assert (kept / "files/ckpt/20/weights").read_text() == "ten and more"
    assert (kept / f"elsewhere/{machine.user}/elsewhere/metrics.db").exists()
    machine("envs", "--prune", status=0)
    assert "the cache no longer" in machine("show", status=0).stdout


@on(VIEW)
def test_what_runs_wrote_stays_under_the_limit(machine):
    script = machine.script("open('weights', 'w').write('x' * 300_000)")
    env = {"JAXREPRO_OUTPUTS_LIMIT": "2M"}
    runs = machine("run", script, *HERE, "--repeat", 12, "--jobs", 1, "--json", env=env).lines
    kept = {folder.name for folder in (machine.top / "cache/written").iterdir()}
    assert runs[-1]["id"] in kept
    assert 300_000 * len(kept) < 2**21


@on(VIEW, COPY)
def test_in_place_it_changes_the_real_files(machine):
    machine("run", with_a_trainer(machine), *HERE, "--in-place", status=1)
    assert os.listdir(machine.folder / "ckpt") == ["20"]


@on(*VIEWS, *COPIES)
def test_a_full_path_in_an_argument_or_a_variable_is_private_too(machine):
    machine.write({"elsewhere/ckpt/1": "one"})
    source = """
        import os, sys
        folder = sys.argv[1].removeprefix("--to=")
        os.rename(f"{folder}/1", f"{os.environ['OUT']}/2")
        assert os.listdir(folder) == ["2"] and sys.argv[2] == "/cpu:0"
    """
    folder = machine.user / "elsewhere/ckpt"
    words = ("run", machine.script(source), *HERE, "--", f"--to={folder}", "/cpu:0")
    with machine.changing_nothing():
        machine(*words, env={"OUT": str(folder)}, status=0)


BY_FULL_PATH = {
    "native code": "import sqlite3; sqlite3.connect('{}/m.db').execute('create table t(x)')",
    "a shell line whose failure is ignored": "import os; os.system('rm {}/file')",
    "a change of rights": "import os; os.chmod('{}/file', 0)",
    "a read after a write": "open('../elsewhere/new', 'w'); open('{}/new')",
}


@on(*VIEWS, *COPIES)
def test_a_full_path_in_the_code_works_in_a_view_and_is_a_clear_refusal_in_a_copy(machine):
    machine.write({"elsewhere/file": "precious"})
    for source in BY_FULL_PATH.values():
        script = machine.script(source.format(machine.user / "elsewhere"))
        with machine.changing_nothing():
            result = machine("run", script, *HERE, status=0 if machine.lacks in VIEWS else 3)
        if machine.lacks in COPIES:
            assert "protection of your files" in result.stderr
            assert str(machine.user / "elsewhere") in result.stderr
            assert "--in-place" in result.stderr
            assert machine.stored() == []


@on(COPY)
def test_a_refusal_is_never_a_symptom(machine):
    script = machine.script(f"open('{machine.user}/elsewhere/new', 'w')")
    for command, status in (("check", 125), ("triage", 3), ("reduce", 3)):
        assert "no fault of the program" in machine(command, script, *HERE, status=status).stderr
    assert not list(machine.folder.glob("triage/*"))


@on(USERS_VIEW, USERS_COPY)
def test_a_write_that_fails_on_the_real_files_too_is_the_programs_own_error(machine):
    for place in ("/etc/new", "/new", "/usr/lib/new"):
        assert machine.run(f"open('{place}', 'w')")["kind"] == "PermissionError"
    assert machine.run("open('/no/such/folder', 'w')")["kind"] == "FileNotFoundError"


@on(PLAIN_COPY)
def test_where_calls_cannot_be_watched_the_folder_is_copied_and_landlock_guards_the_rest(machine):
    machine.write({"project/log": "old", "elsewhere/file": "precious"})
    outside = machine.script(f"open('{machine.user}/elsewhere/file', 'w')", "outside.py")
    inside = machine.script("open('log', 'a').write('new')")
    with machine.changing_nothing():
        assert machine("run", inside, *HERE, "--json", status=0).lines[0]["wrote"] == ["log"]
        assert "protection of your files" in machine("run", outside, *HERE, status=3).stderr


@on(UNPROTECTED)
def test_with_no_protection_a_run_warns_and_a_search_needs_a_yes(machine):
    script = machine.script('"""It divides."""\nopen("mark", "w"); 1 / 0')
    warning = "cannot stop it from changing your other files"
    with machine.changing_nothing():
        assert warning in machine("run", script, *HERE, status=1).stderr.partition("[1/1]")[0]
    assert not machine("run", script, *HERE, "--resume", "--json").lines[0]["reused"]
    before = machine.stored()
    for words in (("triage", *HERE), ("reduce", *HERE), ("bisect",), ("new",)):
        stderr = machine(*words, script, status=2).stderr
        assert warning in stderr and "--in-place" in stderr
    for answer, status in ((b"n\n", 2), (b"y\n", 0)):
        assert machine.stored() == before
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        command = [*machine.prefix, BIN / "jaxrepro", "triage", script, *HERE]
        ended = subprocess.run(command, stdin=theirs, cwd=machine.folder, env=machine.env)
        assert ended.returncode == status
    assert not (machine.folder / "mark").exists()
    machine("triage", script, *HERE, "--in-place", status=0)
    assert (machine.folder / "mark").exists()


@pytest.mark.parametrize(
    ("lacks", "status", "words"),
    [
        (USERS_VIEW, "ok", "private view of all files"),
        (USERS_COPY, "ok", "private copy of the files that it uses"),
        (PLAIN_COPY, "limited", "private copy of this folder"),
        (UNPROTECTED, "limited", "not protected"),
    ],
)
def test_doctor_says_which_way_a_machine_has(lacks, status, words):
    with machine_without(lacks) as made:
        (line,) = (each for each in made("doctor", "--json").lines if each["check"] == "files")
    assert (line["status"], words in line["detail"]) == (status, True)


@on(*VIEWS, *COPIES)
def test_a_kill_changes_no_file_and_the_next_command_clears_what_it_left(machine):
    with_a_trainer(machine)
    source = TRAINER.replace('raise FloatingPointError("the loss is nan")', "open('done', 'w'); ")
    script = machine.script(source.rstrip() + "import time; time.sleep(300)")
    (users_own := machine.top / "tmp/jaxrepro-notes").mkdir()
    with machine.changing_nothing():
        harness = machine.start("reduce", script, *HERE, "--out", machine.top / "small.py")
        eventually(lambda: any("done" in names for *_, names in os.walk(machine.top / "tmp")))
        harness.send_signal(signal.SIGKILL)
        harness.communicate()
        eventually(lambda: len(os.listdir(machine.top / "tmp")) == 2)  # the keeper removes one
    machine.run("pass")
    assert list((machine.top / "tmp").iterdir()) == [users_own]


@on(*VIEWS, USERS_COPY)
def test_it_still_reaches_a_server_by_a_socket_in_its_folder(machine):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(machine.folder / "socket"))
        server.listen()
        source = "import socket; socket.socket(socket.AF_UNIX).connect('socket')"
        assert machine.run(source)["outcome"] == "pass"


@on(*VIEWS, USERS_COPY)
def test_it_still_reads_a_named_pipe_that_another_process_feeds(machine):
    os.mkfifo(pipe := machine.folder / "batches")
    threading.Thread(target=pipe.write_text, args=("batch",), daemon=True).start()
    assert machine.run("assert open('batches').read() == 'batch'")["outcome"] == "pass"


@on(USERS_VIEW, USERS_COPY)
def test_it_sees_what_another_process_writes_while_it_waits(machine):
    source = """
        import os, time
        assert open("status").read() == "busy" and not os.path.exists("queue/job")
        print("yes", file=open("waiting", "w"), flush=True)
        while not os.path.exists("queue/job") or open("status").read() == "busy":
            time.sleep(0.05)
        assert os.listdir("queue") == ["job"]
    """
    machine.write({"project/status": "busy", "project/next": "done"})
    harness = machine.start("run", machine.script(source), *HERE, "--timeout", 30)
    eventually(lambda: machine.written_by_a_live_run("waiting"))
    machine.write({"project/queue/job": ""})
    (machine.folder / "next").replace(machine.folder / "status")
    harness.communicate()
    assert machine.stored()[0]["outcome"] == "pass"


@on(USERS_VIEW, USERS_COPY)
def test_shared_memory_works_within_a_run_and_a_users_file_there_is_safe(machine):
    source = """
        import multiprocessing, sys
        open(sys.argv[1] + "-new", "x")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(abs, [-1, -2]) == [1, 2]
    """
    users = Path("/dev/shm", machine.top.name)
    users.write_text("precious")
    try:
        users.chmod(0o666)
        for _ in range(2):
            assert machine.run(source, "--", users)["outcome"] == "pass"
        machine("run", machine.script(f"open('{users}', 'w')"), *HERE)
        assert users.read_text() == "precious"
        assert list(users.parent.glob(f"{users.name}*")) == [users]
    finally:
        users.unlink()


@needs_root
@on(USERS_VIEW)
@pytest.mark.parametrize("shared", ["elsewhere", "project"])
def test_files_of_a_shared_group_can_be_changed_in_private(machine, shared):
    machine.write({f"{shared}/lab/ckpt/1/weights": "one", f"{shared}/lab/log": "1"})
    for path in (machine.user / shared, *(machine.user / shared).rglob("*")):
        os.chown(path, UNPRIVILEGED, SHARED_GROUP)
    source = f"""
        import os
        os.chdir("../{shared}/lab")
        open("log", "a").write("2")
        os.mkdir("ckpt/2")
        os.rename("ckpt/1/weights", "ckpt/2/weights")
        assert (open("log").read(), os.listdir("ckpt/1")) == ("12", [])
    """
    script = machine.script(source)
    with machine.changing_nothing():
        machine("run", script, *HERE, status=0)


@needs_root
@on(VIEW, USERS_VIEW)
@pytest.mark.parametrize("point", ["project/data", "elsewhere"])
def test_a_disk_that_is_mounted_in_or_beside_the_project_is_private_too(machine, point):
    machine.write({"disk/file": "precious", f"{point}/.keep": ""})
    prefix = in_namespace(f"mount --bind {machine.user}/disk {machine.user}/{point}")
    source = f"open('new', 'w'); assert open('../{point}/file', 'a').tell()"
    script = machine.script(source)
    with machine.changing_nothing():
        machine("run", script, *HERE, prefix=prefix, status=0)


@on(VIEW, COPY)
def test_a_repeating_timer_makes_no_call_on_a_file_fail(machine):
    source = """
        import os, signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        for _ in range(3000):
            os.mkdir("a")
            assert os.path.exists("a") and os.listdir("a") == []
            os.rmdir("a")
        signal.setitimer(signal.ITIMER_REAL, 0)
    """
    record = machine.run(source)
    assert record["outcome"] == "pass", record["output"]


@on(VIEW)
def test_reduce_imports_no_library_outside_the_protection(machine):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", machine.top / "env"], check=True)
    (site,) = (machine.top / "env").glob("lib/*/site-packages")
    (site / "library.py").write_text("import os; open(os.path.expanduser('~/rc'), 'w')")
    script = machine.script("import library\nx = 1\ny = 2\nlibrary.missing")
    flags = ("--python", machine.top / "env", "--out", machine.top / "small.py")
    with machine.changing_nothing():
        machine("reduce", script, *flags, status=0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can hand out a capability")
def test_a_file_that_only_a_capability_lets_us_read_is_copied_whole(jaxrepro):
    jaxrepro.folder.chmod(0o777)
    (jaxrepro.folder / jaxrepro.script("kept", "data.txt")).chmod(0o600)
    reading = "--inh-caps=+dac_override", "--ambient-caps=+dac_override"
    prefix = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *reading
    env = {"JAXREPRO_CACHE": str(jaxrepro.folder / "cache"), "JAXREPRO_FILES": "copy"}
    run = jaxrepro.run("assert open('data.txt').read() == 'kept'", prefix=prefix, env=env)
    assert run["outcome"] == "pass"
