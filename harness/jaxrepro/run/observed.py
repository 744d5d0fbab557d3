"""Put into a record what the collectors saw."""

import sys
from collections import defaultdict
from typing import Any

from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.privacy.stacks import tidy_frame
from jaxrepro.run.raised_in_jax import jax_frames_of
from jaxrepro.run.record import Cost, Deprecation, Record
from jaxrepro.run.unfinished_compile import unfinished_compile
from jaxrepro.run.verdict.stacks import Frame

MAX_COSTS, MAX_DEPRECATIONS = 40, 40
_OF_START_UP = {"sitecustomize", "usercustomize"}


def told(logs: list[ProcessLog], kind: str) -> dict[str, Any]:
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


def _deprecation(warned: dict[str, Any], scrub: Scrubber) -> Deprecation:
    file, line, function = warned["site"]
    frame = Frame(file=scrub.path_behind(file), line=line, function=function)
    return Deprecation(
        message=scrub.text(" ".join(warned["message"].split())),
        module=warned["module"],
        line=tidy_frame(frame, scrub) if file else None,
    )


def add_observations(record: Record, logs: list[ProcessLog], scrub: Scrubber) -> None:
    imported = {name for log in logs for name, found in told([log], "import").items() if found}
    record["imports"] = sorted(map(scrub.text, imported - sys.stdlib_module_names - _OF_START_UP))
    if costs := [cost for log in logs for cost in log.facts.get("costs", ())]:
        record["costs"] = _largest(costs, scrub)
    if settings := told(logs, "setting"):
        record["own_settings"] = {scrub.text(n): v for n, v in scrub.variables(settings).items()}
    if record["kind"] == Kind.COMPILE and (module := unfinished_compile(logs)):
        record["compiling"] = scrub.text(module)
    if warned := told(logs, "warned").values():
        record["deprecations"] = [_deprecation(each, scrub) for each in warned][:MAX_DEPRECATIONS]
    for error in filter(None, (log.facts.get("exception") for log in logs)):
        is_the_outcome = record["outcome"] is not Outcome.PASS and record["kind"] == error["type"]
        if is_the_outcome and (frames := jax_frames_of(error)):
            record["jax_frames"] = [tidy_frame(frame, scrub) for frame in frames]
    if unfit := told(logs, "unfit"):
        record["unseen"] = {what: scrub.text(why) for what, why in unfit.items()}
