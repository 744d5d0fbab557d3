"""How often a simulated search names a wrong culprit or edge."""

import os
import random
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any

from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from scripts.bench.common import Figure
from scripts.bench.simulated import FILES, LIBRARIES, Bug, bisected, triaged

RATES = (0.1, 0.3, 0.5, 0.7, 0.9)
SPEC = "0.4.30..0.5.1"
RELEASES = [release.version for release in select(load_table(), SPEC)]
# So many first runs that a rare failure shows, as the docs advise.
TRIAGE: dict[str, Any] = {"workarounds": False, "repeat": 200, "max_time": 10**6, "releases": SPEC}


def conclusion(command: str, among: str, rate: float, on_both: bool, seed: int) -> str:
    """Whether one search was `right` or `wrong`, or had `no answer`."""
    pick, flags = random.Random(seed), dict[str, Any]()
    if among == "packages":
        bug, flags = Bug(rate, pick.choice(LIBRARIES)), dict(FILES)
    else:
        bug = Bug(rate, "jax", tuple(RELEASES[pick.randrange(1, len(RELEASES)) :]))
        flags = {"good": RELEASES[0], "bad": RELEASES[-1]}
    program, key = Bug(rate) if on_both else bug, (command, among, rate, seed)
    if command == "triage":
        answer = triaged(program, key, **flags, **TRIAGE).releases
    else:
        answer = bisected(program, key, **flags, max_runs=5000)
    if answer is None or not (answer.changes or answer.culprits):
        return "right" if on_both else "no answer"
    is_the_package = {each.package for each in answer.culprits} <= {bug.package}
    edges = [(c.direction, c.after.version) for c in answer.changes]
    is_the_edge = among == "packages" or edges == [("broke", bug.versions[0])]
    return "right" if is_the_package and is_the_edge and not on_both else "wrong"


def flaky_searches() -> Iterator[Figure]:
    count = int(os.environ.get("TRIALS", 100))
    with ProcessPoolExecutor() as pool:
        for command, among, on_both in product(
            ("triage", "bisect"), ("packages", "releases"), (True, False)
        ):
            tallies = []
            for rate in RATES:
                searches = [
                    pool.submit(conclusion, command, among, rate, on_both, n) for n in range(count)
                ]
                tallies.append(Counter(each.result() for each in searches))
            yield Figure(
                f"{command} of {among}, failing on {1 + on_both} of the sides at {RATES}",
                f"wrong in {[each['wrong'] for each in tallies]} of {count}, "
                f"no answer in {[each['no answer'] for each in tallies]}",
                "5% wrong",
                all(each["wrong"] <= 0.05 * count for each in tallies),
            )
