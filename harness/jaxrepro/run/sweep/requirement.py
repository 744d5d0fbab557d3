"""The requirement line that a script's or a test suite's runs support."""

import re
from collections import defaultdict
from collections.abc import Sequence

from packaging.version import Version

from jaxrepro.envs.releases.spec import requirement_line
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import Record

_RUNNERS = {"pytest", "py.test", "unittest", "tox", "nox"}

ONLY_THE_STATUS = (
    "That says nothing of its results or its speed; "
    "`jaxrepro triage --good A --bad B` compares those."
)


def supported_line(records: Sequence[Record]) -> str | None:
    """Give the requirement from the oldest release on which nothing failed, up to a failure."""
    outcomes: dict[str, set[str]] = defaultdict(set)
    for record in records:
        if record["jax"] and record["outcome"] != Outcome.SKIP:
            outcomes[record["jax"]].add(record["outcome"])
    usable = {jax: outcomes[jax] == {Outcome.PASS} for jax in sorted(outcomes, key=Version)}
    return requirement_line("jax", usable, floor=True)


def _ran_tests(record: Record) -> bool:
    """Whether the command named a test runner, or its `make test` or the like imported one."""
    words = set(re.split(r"[\s;&|/]+", record["target"]))
    by_another_name = "test" in words and "pytest" in record.get("imports", ())
    return "test_results" in record or (
        record["origin"] == "command" and bool(words & _RUNNERS or by_another_name)
    )


def support_lines(records: Sequence[Record], releases: Sequence[str]) -> list[str]:
    """What to print, the requirement last. `releases` are all that exist."""
    if (line := supported_line(records)) is None:
        return ["It passed on no release."]
    tried = {
        record["jax"] for record in records if record["jax"] and record["outcome"] != Outcome.SKIP
    }
    oldest, newest = min(map(Version, tried)), max(map(Version, tried))
    gaps = [v for v in releases if v not in tried and oldest < Version(v) < newest]
    caveat = f"{len(gaps)} between {oldest} and {newest} did not run, and may differ."
    is_suite = any(map(_ran_tests, records))
    claim = f"Supported: {line}" if is_suite else f"It exits 0 on: {line}"
    return (
        [f"Of the releases, {caveat}"] * bool(gaps) + [ONLY_THE_STATUS] * (not is_suite) + [claim]
    )
