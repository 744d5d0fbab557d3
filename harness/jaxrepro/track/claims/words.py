"""What `jaxrepro verify` found, as text and as JSON objects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from jaxrepro.run.record import NO_JAX
from jaxrepro.system.terminal import plural, print_columns
from jaxrepro.track.claims.verify import Verification

_STYLES = {"holds": "green", "stale": "bold red", "untested": "dim"}
_NO_CONTROL = "no control passed: neither a neighbouring release nor a workaround"


def verification_object(verification: Verification) -> dict[str, Any]:
    checks = [
        {
            "config": check.config.name,
            "jax": check.jax,
            "why": check.why,
            "state": conclusion.state,
            "found": conclusion.text,
        }
        for check, conclusion in verification.conclusions
    ]
    problems = [
        f"{check['config']} on {check['jax'] or NO_JAX} ({check['why']}): {check['found']}"
        for check in checks
        if check["state"] == "stale"
    ]
    return {
        "name": verification.target.name,
        "state": verification.state,
        "runs": len(verification.run_ids),
        "checks": checks,
        "stale": problems + [_NO_CONTROL] * verification.lacks_a_control,
    }


def print_verifications(
    out: Console, verifications: Sequence[Verification], seconds: float
) -> None:
    found = list(map(verification_object, verifications))
    rows: list[list[str | Text]] = [["reproducer", "claims", "config", "jax", "found"]]
    for each in found:
        head: list[str | Text] = [each["name"], Text(each["state"], _STYLES[each["state"]])]
        for check in each["checks"] or [{"config": "", "jax": "", "found": "", "state": "holds"}]:
            text = Text(
                check["found"], "" if check["state"] == "holds" else _STYLES[check["state"]]
            )
            rows.append([*head, check["config"], check["jax"] or "", text])
            head = ["", ""]
    print_columns(out, rows)
    out.print()
    for each in found:
        for problem in each["stale"]:
            out.print(f"! {each['name']} is stale: {problem}", style=_STYLES["stale"])
    states, runs = Counter(each["state"] for each in found), sum(each["runs"] for each in found)
    out.print(
        f"{plural(len(found), 'reproducer')}, {plural(runs, 'run')}, {seconds:.0f} s: "
        f"{states['holds']} hold, {states['stale']} stale, {states['untested']} untested here.",
        style="bold",
    )
