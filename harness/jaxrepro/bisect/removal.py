"""For a name that a release took out of jax, what the release before it said to use instead."""

import re
from dataclasses import replace

from jaxrepro.bisect.answer import Change, Removal
from jaxrepro.runner.hook import ProcessLog
from jaxrepro.runner.observed import told
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.search.oracles.failure import ThisFailure
from jaxrepro.search.tester import BuildTester


def removal_at(tester: BuildTester, change: Change) -> Removal | None:
    followed = tester.oracle.followed if isinstance(tester.oracle, ThisFailure) else None
    if not (followed and (missing := followed.missing) and change.direction == "broke"):
        return None
    logs: list[ProcessLog] = []
    job = replace(tester.job, installation=change.held[0] if change.held else change.before)
    tester.driver.explain(job.observed_by("deprecations"), Probe(on_logs=logs.extend))
    warnings = [text for text in told(logs, "warned") if re.search(rf"\b{missing.name}\b", text)]
    advice = Scrubber().text(" ".join(warnings[0].split())) if warnings else None
    return Removal(missing.name, advice) if advice or missing.is_sure else None
