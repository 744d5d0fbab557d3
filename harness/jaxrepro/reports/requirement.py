"""The requirement line that a script's or a test suite's runs support."""

from collections import defaultdict
from collections.abc import Sequence

from packaging.version import Version

from jaxrepro.endings import Outcome
from jaxrepro.releases.spec import requirement_line
from jaxrepro.reports.bisect_answer import ONLY_THE_STATUS
from jaxrepro.runner.record import Record


def supported_line(records: Sequence[Record]) -> str | None:
    """From the oldest release on which nothing failed. It is capped only by a failure."""
    outcomes: dict[str, set[str]] = defaultdict(set)
    for record in records:
        if record["jax"] and record["outcome"] != Outcome.SKIP:
            outcomes[record["jax"]].add(record["outcome"])
    usable = {jax: outcomes[jax] == {Outcome.PASS} for jax in sorted(outcomes, key=Version)}
    return requirement_line("jax", usable, floor=True)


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
    is_suite = any(
        record["origin"] == "command" and "test" in record["target"] for record in records
    )
    claim = f"Supported: {line}" if is_suite else f"It exits 0 on: {line}"
    return (
        [f"Of the releases, {caveat}"] * bool(gaps) + [ONLY_THE_STATUS] * (not is_suite) + [claim]
    )
