"""Runs at the start of every Python process in a run, through PYTHONPATH.

The script itself is started by plain `python script.py`, so nothing about it changes. This
arms faulthandler, which needs no ptrace, sets jax options once the script has imported jax,
and writes down what the harness cannot see from outside.

It uses the standard library only, and must work on Python 3.9.
"""

from __future__ import annotations

import atexit
import faulthandler
import fcntl
import os
import sys
import threading
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.environ.get("JAXREPRO_RUN_DIR", "")
SKIP_STATUS = 77
HIGH_DESCRIPTOR = 500
MAX_FRAMES = 100
PR_SET_PTRACER = 0x59616D61
# What the harness set, to see at the end whether the script undid it.
variables_set = {
    name: os.environ.get(name, "") for name in os.environ.get("JAXREPRO_STATED", "").split()
}
options_set: dict[str, object] = {}


def open_log(suffix: str) -> int:
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    return os.open(os.path.join(FOLDER, f"{os.getpid()}.{suffix}"), flags, 0o600)


def open_lasting_log(suffix: str) -> int:
    """Out of the way, so that a script which closes and reuses descriptors never gets a dump."""
    low = open_log(suffix)
    try:
        high = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    except OSError:
        return low
    os.close(low)
    return high


def tell(**facts: object) -> None:
    try:
        log = open_log("events")
        os.write(log, ascii(facts).encode() + b"\n")
        os.close(log)
    except OSError:
        pass  # never break the script over a note


def arm() -> None:
    try:
        faulthandler.enable(open_lasting_log("fatal"), all_threads=True)
        dump_signal = int(os.environ["JAXREPRO_DUMP_SIGNAL"])
        faulthandler.register(dump_signal, open_lasting_log("dump"), all_threads=True)
    except (OSError, KeyError):
        return
    if tracer := os.environ.get("JAXREPRO_TRACER"):
        import ctypes

        # Under Yama only an ancestor may attach, and the harness's pystack is none.
        if hasattr(libc := ctypes.CDLL(None), "prctl"):
            libc.prctl(PR_SET_PTRACER, ctypes.c_ulong(int(tracer)), 0, 0, 0)
    tell(session=os.getsid(0))
    tell(started=time.time(), main_thread=threading.get_ident(), parent=os.getppid())


def describe(error: BaseException) -> dict[str, object]:
    frames, link = [], error.__traceback__
    while link is not None:
        code = link.tb_frame.f_code
        frames.append((code.co_filename, link.tb_lineno or 0, code.co_name))
        link = link.tb_next
    try:
        message = str(error)[:2000]
    except Exception:
        message = ""
    return {
        "type": type(error).__name__,
        "assertion": isinstance(error, AssertionError),
        "message": message,
        "frames": frames[::-1][:MAX_FRAMES],
    }


def changed_settings() -> list[str]:
    def undone(name: str, value: str) -> bool:
        now = os.environ.get(name, "")
        return value not in now if name in ("XLA_FLAGS", "PYTHONPATH") else value != now

    changed = [name for name, value in variables_set.items() if undone(name, value)]
    if options_set and "jax" in sys.modules:
        values = sys.modules["jax"].config.values
        changed += [name for name, value in options_set.items() if values[name] != value]
    return changed


def watch_for_the_end() -> None:
    """Python calls threading._shutdown first when the script's code is done, however it ended."""
    shutdown = threading._shutdown  # type: ignore[attr-defined]

    def finished() -> None:
        error = getattr(sys, "last_value", None)
        tell(finished=True, exception=describe(error) if isinstance(error, BaseException) else None)
        tell(changed=changed_settings())
        shutdown()

    def dump_survivors() -> None:
        # From here on faulthandler may be gone, and it is these threads that crash or hang an exit.
        if len(sys._current_frames()) > 1:
            try:  # noqa: SIM105 - contextlib is not imported at start-up
                faulthandler.dump_traceback(open_log("exit"), all_threads=True)
            except OSError:
                pass

    threading._shutdown = finished  # type: ignore[attr-defined]
    atexit.register(dump_survivors)


def follow_tests() -> None:
    """pytest names the running test in a variable, which cannot be read from outside."""
    put, unset = os.putenv, os.unsetenv

    def note(name: Any, value: Any) -> None:
        if os.fsdecode(name) == "PYTEST_CURRENT_TEST":
            try:
                log = open_log("test")
                os.ftruncate(log, 0)
                os.write(log, b"%f %s\n" % (clock(), os.fsencode(value)))
                os.close(log)
            except OSError:
                pass

    def putenv(name: Any, value: Any, /) -> None:
        put(name, value)
        note(name, value)

    def unsetenv(name: Any, /) -> None:
        unset(name)
        note(name, "")

    clock = time.time  # a test may freeze the clock
    os.putenv, os.unsetenv = putenv, unsetenv


def option_problem(jax: ModuleType, name: str, value: object) -> str | None:
    if name not in jax.config.values:
        return f"jax {jax.__version__} has no option {name}"
    # Old releases take any value for a switch, and any text counts as true.
    if isinstance(jax.config.values[name], bool) and value not in (True, False):
        return f"the option {name} takes true or false, not {value!r}"
    try:
        jax.config.update(name, value)
    except Exception as error:
        return f"jax {jax.__version__} refuses {name}={value!r}: {error}"
    taken = options_set[name] = jax.config.values[name]
    if str(value).lower() != str(getattr(taken, "value", taken)).lower() and taken != value:
        return f"the option {name} did not take: it is {taken!r}, not {value!r}"
    return None


def start_guard(*, strict: bool) -> None:
    """Loaded by its path: the harness is not installed here, and must not be put on sys.path."""
    from importlib import util

    package = os.path.join(os.path.dirname(__file__), "..", "..", "guard", "__init__.py")
    spec = util.spec_from_file_location("_jaxrepro_guard", os.path.abspath(package))
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    guard = module.Guard(
        strict=strict, on_finding=lambda found: tell(**{f"finding {found}": (*found, found.source)})
    )
    try:
        guard.install()
    except module.CannotHook as error:
        tell(cannot_guard=str(error))
        os._exit(SKIP_STATUS)
    atexit.register(guard.check_daemon_threads)


def configure(jax: ModuleType) -> None:
    import ast

    tell(jax_file=jax.__file__)
    options = ast.literal_eval(os.environ.get("JAXREPRO_OPTIONS", "{}"))
    if flags := options.pop("XLA_FLAGS", None):
        os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {flags}".strip()
        variables_set["XLA_FLAGS"] = flags
    if os.environ.get("JAXREPRO_GUARD"):
        start_guard(strict=os.environ["JAXREPRO_GUARD"] == "strict")
    for name, value in options.items():
        if problem := option_problem(jax, name, value):
            tell(skip=problem)
            os._exit(SKIP_STATUS)


class AfterJaxImport:
    """Importing jax early would defeat the variables that a script sets before its own import."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "jax":
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    if spec.loader is not None:
                        self.wrap(spec.loader)
                    return spec
        return None

    def wrap(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == "jax" and self in sys.meta_path:
                sys.meta_path.remove(self)
                configure(module)

        loader.exec_module = exec_module


def step_aside() -> None:
    """Leave sys.path as it would be without us, and run the sitecustomize that we shadow."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    if os.path.isdir(FOLDER):
        arm()
        os.register_at_fork(after_in_child=arm)
        watch_for_the_end()
        sys.meta_path.insert(0, AfterJaxImport())
        if os.environ.get("JAXREPRO_FOLLOW_TESTS"):
            follow_tests()
    step_aside()
