"""`pytest --jax-guard` lists the hazards and fails the session; `--jax-guard-strict` raises."""

from __future__ import annotations

import pytest

from .hooks import CannotHook, Guard

_GUARD = pytest.StashKey[Guard]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--jax-guard", action="store_true", help="report JAX hang and crash hazards")
    parser.addoption("--jax-guard-strict", action="store_true", help="raise at each of them")


def pytest_collection_finish(session: pytest.Session) -> None:
    """Only now: a conftest or a test module may set variables before it imports jax."""
    strict = session.config.getoption("--jax-guard-strict")
    if strict or session.config.getoption("--jax-guard"):
        watching = session.config.stash[_GUARD] = Guard(strict=strict)
        try:
            watching.install()
        except (CannotHook, ImportError) as error:
            raise pytest.UsageError(f"--jax-guard: {error}") from error


def pytest_sessionfinish(session: pytest.Session) -> None:
    if watching := session.config.stash.get(_GUARD, None):
        watching.check_daemon_threads()
        watching.uninstall()
        if watching.findings and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(
    terminalreporter: pytest.TerminalReporter, config: pytest.Config
) -> None:
    if watching := config.stash.get(_GUARD, None):
        terminalreporter.section("jax guard")
        for line in [*map(str, watching.findings)] or ["no hazards found"]:
            terminalreporter.line(line)
