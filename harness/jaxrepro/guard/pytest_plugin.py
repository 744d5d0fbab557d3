"""`pytest --jax-guard` lists the hazards and fails the session; `--jax-guard-strict` raises."""

from __future__ import annotations

from typing import Any

import pytest

from .hooks import CannotHook, Guard

_GUARD = pytest.StashKey[Guard]()
_FINDINGS = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--jax-guard", action="store_true", help="report JAX hang and crash hazards")
    parser.addoption("--jax-guard-strict", action="store_true", help="raise at each of them")


def pytest_collection_finish(session: pytest.Session) -> None:
    """Start the guard only now, since a test module may set variables before it imports jax."""
    strict = session.config.getoption("--jax-guard-strict")
    if strict or session.config.getoption("--jax-guard"):
        watching = session.config.stash[_GUARD] = Guard(strict=strict)
        try:
            watching.install()
        except (CannotHook, ImportError) as error:
            raise pytest.UsageError(f"--jax-guard: {error}") from error


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Under pytest-xdist the tests run in workers, which send their findings here."""
    sent = getattr(node, "workeroutput", {}).get("jax_guard", [])
    node.config.stash.setdefault(_FINDINGS, []).extend(sent)


def pytest_sessionfinish(session: pytest.Session) -> None:
    findings = session.config.stash.setdefault(_FINDINGS, [])
    if watching := session.config.stash.get(_GUARD, None):
        watching.check_daemon_threads()
        watching.uninstall()
        findings += map(str, watching.findings)
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["jax_guard"] = findings
    elif findings and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(
    terminalreporter: pytest.TerminalReporter, config: pytest.Config
) -> None:
    if config.getoption("--jax-guard") or config.getoption("--jax-guard-strict"):
        terminalreporter.section("jax guard")
        for line in dict.fromkeys(config.stash.get(_FINDINGS, [])) or ["no hazards found"]:
            terminalreporter.line(line)
