"""Put into a record what the collectors saw."""

import sys
from collections import defaultdict

from jaxrepro.endings import Kind
from jaxrepro.runner.compiles import unfinished_compile
from jaxrepro.runner.hook import ProcessLog
from jaxrepro.runner.record import Cost, Record
from jaxrepro.runner.scrub import Scrubber

MAX_COSTS = 40
_OF_START_UP = {"sitecustomize", "usercustomize"}


def told(logs: list[ProcessLog], kind: str) -> dict[str, str]:
    """The facts whose names are `kind`, a space and a subject, by that subject."""
    facts = (fact for log in logs for fact in log.facts.items())
    return {name.removeprefix(f"{kind} "): v for name, v in facts if name.startswith(f"{kind} ")}


def _largest(costs: list[Cost], scrub: Scrubber) -> list[Cost]:
    """The small ones of each phase are added up, under no function."""
    by_weight = sorted(costs, key=lambda cost: -cost["seconds"] - cost["mb"] / 1000)
    small = defaultdict[str, list[Cost]](list)
    for cost in by_weight[MAX_COSTS:]:
        small[cost["phase"]].append(cost)
    groups = [[cost] for cost in by_weight[:MAX_COSTS]]
    groups += [
        [{**c, "function": "", "file": "", "line": 0} for c in each] for each in small.values()
    ]
    return [
        {
            **group[0],
            "file": scrub.text(group[0]["file"]).removeprefix("./"),
            "seconds": round(sum(cost["seconds"] for cost in group), 5),
            "cpu_s": round(sum(cost["cpu_s"] for cost in group), 5),
            "mb": round(sum(cost["mb"] for cost in group), 1),
            "count": sum(cost["count"] for cost in group),
        }
        for group in groups
    ]


def add_observations(record: Record, logs: list[ProcessLog], scrub: Scrubber) -> None:
    imported = {name for log in logs for name, found in told([log], "import").items() if found}
    record["imports"] = sorted(map(scrub.text, imported - sys.stdlib_module_names - _OF_START_UP))
    if costs := [cost for log in logs for cost in log.facts.get("costs", ())]:
        record["costs"] = _largest(costs, scrub)
    if settings := told(logs, "setting"):
        record["own_settings"] = {scrub.text(n): v for n, v in scrub.variables(settings).items()}
    if record["kind"] == Kind.COMPILE and (module := unfinished_compile(logs)):
        record["compiling"] = scrub.text(module)
    if unfit := told(logs, "unfit"):
        record["unseen"] = {what: scrub.text(why) for what, why in unfit.items()}
