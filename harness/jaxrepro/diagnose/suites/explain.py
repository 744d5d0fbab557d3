"""Compare several suites at once: their tests, then the packages, then what lies behind those."""

from collections import defaultdict
from collections.abc import Sequence

from jaxrepro.diagnose.suites.asking import side_by_side
from jaxrepro.diagnose.suites.blame import blame_groups
from jaxrepro.diagnose.suites.suite import Layer, Suite
from jaxrepro.search.driver import Driver
from jaxrepro.search.plans import Plan, follow


def _comparing(suite: Suite) -> Plan[None]:
    yield from suite.answers.plan(suite.compare())
    suite.is_finished = not any(layer.unblamed for layer in suite.layers)


def _looking_behind(suite: Suite, start: int) -> Plan[None]:
    """Look behind the breaks in the layers from `start` on that another package brought."""
    further: dict[tuple[str, ...], Layer] = {}
    tests = defaultdict[tuple[str, ...], list[str]](list)
    for layer in suite.layers[start:]:
        for group, blamed in layer.blamed:
            if suite.hiding(layer, group, blamed):
                behind = layer.behind(group, blamed.pins)
                further.setdefault(behind.held, behind)
                tests[behind.held] += group.tests
    steps = (suite.look_behind(layer, tests[held]) for held, layer in further.items())
    yield from suite.answers.plan(side_by_side(steps))
    suite.is_finished = not any(layer.unblamed for layer in suite.layers)


def explain(driver: Driver, suites: Sequence[Suite]) -> None:
    """Fill in the suites. What they hold stands if this is cut short."""
    follow(driver, list(map(_comparing, suites)))
    looked_behind = {id(suite): 0 for suite in suites}
    while suites := [suite for suite in suites if not suite.is_finished]:
        waiting = [(s, layer, g) for s in suites for layer in s.layers for g in layer.unblamed]
        layer_of = {id(group): layer for _, layer, group in waiting}
        for group, blamed in blame_groups(driver, [(s.answers, g) for s, _, g in waiting]):
            layer_of[id(group)].blamed.append((group, blamed))
        plans = [_looking_behind(suite, looked_behind[id(suite)]) for suite in suites]
        looked_behind = {id(suite): len(suite.layers) for suite in suites}
        follow(driver, plans)
