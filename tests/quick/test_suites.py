"""What is concluded about a suite, with simulated runs."""

import random
from collections import Counter

import pytest

from jaxrepro.diagnose.packages.culprit import PackageChange
from jaxrepro.diagnose.suites import bounds, explain
from jaxrepro.diagnose.suites.blame import Blamed
from jaxrepro.diagnose.suites.cause import Cause, Step, merged, whose_fault
from jaxrepro.diagnose.suites.request import suite_job
from jaxrepro.diagnose.suites.suite import Suite
from jaxrepro.diagnose.suites.words import cause_json
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.targets import command_target
from jaxrepro.run.executors.executor import Done, Dropped, Executor, NotRun
from jaxrepro.run.job import Overrides
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.system.errors import CannotInstall

JOB = suite_job(command_target("pytest"), Overrides())
EVERY = [JOB.on(release) for release in load_table().releases[:24]]
VERSIONS = [job.installation.version for job in EVERY]
PASS = {"outcome": Outcome.PASS, "seconds": 1}


def raising(message, kind="TypeError", file="lib/core.py"):
    frames = [{"file": file, "line": 1, "function": "f"}]
    outcome = Outcome.FAIL if kind == "AssertionError" else Outcome.ERROR
    return {"outcome": outcome, "seconds": 1, "kind": kind, "message": message, "frames": frames}


def broken(at, message="it is wrong", until=99, **more):
    return lambda place, job: raising(message, **more) if at <= place < until else PASS


class World(Executor):
    """Each test is a function of the release's place, and of the job."""

    slots = 2

    def __init__(self, tests, uninstallable=()):
        super().__init__(None)
        self.tests, self.uninstallable, self.ended, self.ran = tests, uninstallable, [], []

    def _enqueue(self, task):
        job = task.job
        if (place := VERSIONS.index(job.installation.version)) in self.uninstallable:
            return self.ended.append(NotRun(task, CannotInstall("No solution.")))
        only = job.overrides.tests.only
        results = {t: f(place, job) for t, f in self.tests.items() if t in only or not only}
        self.ran.append((place, only))
        record = {"outcome": Outcome.PASS, "kind": None, "wall_s": 1, "cpu_s": 1, "timeout_s": 9}
        record |= {"signature": None, "key": job.key, "stacks": [], "jax": VERSIONS[place]}
        self.ended.append(Done(task, record | {"test_results": results, "tests_left": 0}))

    def cancel(self, task):
        self.ended = [Dropped(task) if each.task is task else each for each in self.ended]

    def had_these_inputs(self, job, record):
        return False

    def _is_busy(self):
        return bool(self.ended)

    def _poll(self, timeout_s):
        return self.ended.pop(0) if self.ended else None


@pytest.fixture(autouse=True)
def blames_by_the_message(monkeypatch):
    """The search among packages needs environments, so tests/full has it."""

    def blame_groups(driver, groups):
        for _, group in groups:
            name = "scipy" if "scipy" in group.error["message"] else "jax"
            yield group, Blamed([PackageChange(name, "1", "2", "broke")])

    monkeypatch.setattr(explain, "blame_groups", blame_groups)
    monkeypatch.setattr(bounds, "blame_groups", blame_groups)


def compared(world, first=4, last=19, **settings):
    suite = Suite(EVERY[first : last + 1])
    explain.explain(driver := Driver(world, lambda _: None, **settings), [suite])
    return suite, driver


def edges(suite):
    found = merged(suite.causes())
    return sorted((VERSIONS.index(c.after), c.errors[0], c.tests[""]) for c in found)


def test_a_hundred_tests_with_one_error_are_one_cause_that_a_few_of_them_locate():
    tests = {f"t.py::test_{n:03}": broken(11, f"shape ({n},) is wrong") for n in range(100)}
    suite, _ = compared(world := World(tests | {"t.py::test_fine": broken(99)}))
    assert edges(suite) == [(11, "TypeError: shape (0,) is wrong", list(tests))]
    assert [place for place, only in world.ran if not only] == [4, 19]
    assert max(len(only) for _, only in world.ran) == 5
    assert suite.tally().compared == 101


@pytest.mark.parametrize("seed", range(25))
def test_each_test_is_given_the_release_that_broke_it(seed):
    rng = random.Random(seed)
    truth = {f"t.py::test_{n}": (rng.randrange(5, 20), rng.choice("ab") * 9) for n in range(5)}
    suite, _ = compared(World({test: broken(*how) for test, how in truth.items()}))
    found = {t: (at, error[-9:]) for at, error, tests in edges(suite) for t in tests}
    assert found == truth


def test_a_break_that_a_later_one_hides_is_found_too():
    def twice(place, job):
        return broken(15, "gone for good")(place, job) if place >= 15 else broken(8)(place, job)

    suite, _ = compared(World({"t.py::a": twice}))
    assert [(at, error) for at, error, _ in edges(suite)] == [
        (8, "TypeError: it is wrong"),
        (15, "TypeError: gone for good"),
    ]


def test_a_release_that_cannot_be_installed_is_named_and_not_blamed():
    suite, _ = compared(World({"t.py::a": broken(11)}, uninstallable={10, 11}))
    (cause,) = suite.causes()
    assert [cause.before, *cause.untested, cause.after] == VERSIONS[9:13]


def test_what_is_fixed_and_what_fails_on_both_are_no_break():
    suite, _ = compared(World({"t.py::a": broken(0, until=9), "t.py::b": broken(0)}))
    (cause,) = suite.causes()
    assert (cause.is_fixed, cause.before, cause.after) == (True, VERSIONS[8], VERSIONS[9])
    assert suite.tally().fail_on_both == 1


def test_flaky_tests_are_set_apart():
    seen = Counter()
    for seed in range(150):
        rng = random.Random(seed)
        tests = {"t.py::a": lambda *_, rng=rng: rng.choice([PASS, raising("by chance")])}
        suite, _ = compared(World(tests), 4, 5)
        seen.update(causes=len(list(suite.causes())), flaky=len(suite.tally().flaky))
    assert seen["causes"] <= 3 and seen["flaky"] > 60


def test_a_test_that_fails_only_among_the_others_is_not_called_flaky():
    def in_company(place, job):
        return broken(99 if job.overrides.tests.only else 7)(place, job)

    suite, _ = compared(World({"t.py::a": in_company}), 4, 9)
    (cause,) = suite.causes()
    assert (cause.after, cause.in_company, suite.tally().flaky) == (VERSIONS[7], True, {})
    assert "--test" not in cause.command


def needs_scipy(at, then=99):
    def result(place, job):
        is_lost = place >= at and "scipy==1" not in job.packages
        return raising("scipy is amiss") if is_lost else broken(then)(place, job)

    return result


def test_behind_another_packages_break_it_finds_jaxs_own():
    suite, _ = compared(World({"t.py::a": needs_scipy(8, then=14), "t.py::b": needs_scipy(8)}))
    first, second = merged(suite.causes())
    assert (first.blame, first.after, first.count) == ("scipy", VERSIONS[8], 2)
    assert (second.blame, second.after, second.held) == ("jax", VERSIONS[14], ["scipy==1"])
    assert "--with scipy==1" in second.command


def test_when_time_runs_out_no_unconfirmed_change_is_a_cause():
    suite = Suite(EVERY[4:20])
    with pytest.raises(OutOfBudget):
        explain.explain(Driver(World({"t.py::a": broken(9)}), lambda _: None, max_runs=3), [suite])
    assert list(suite.causes()) == []
    assert suite.tally().undone == ["It was not finished. 1 test changed, and may be flaky."]


@pytest.mark.parametrize(
    ("tests", "uninstallable", "supported"),
    [
        ([broken(0, until=2), broken(21)], (), (2, 21)),  # both lie beyond the named releases
        ([broken(0, until=7), broken(12, "other")], (), (7, 12)),  # both lie between them
        ([broken(9), broken(6, "short", until=12)], (), (0, 6)),  # seen only at the edge
        ([broken(99)], (0, 1), (2, None)),
        ([needs_scipy(10, then=22)], (), (0, 22)),  # another package's break is no bound on jax
    ],
)
def test_the_bounds_are_the_true_ones(tests, uninstallable, supported):
    world = World({f"t.py::test_{n}": each for n, each in enumerate(tests)}, uninstallable)
    suite, driver = compared(world)
    bounds.find_bounds(driver, suite.answers, found := bounds.start_bounds(suite, EVERY))
    low, high = supported
    assert found.requirement == f"jax>={VERSIONS[low]}" + (f",<{VERSIONS[high]}" if high else "")


def test_with_no_release_that_passes_everything_there_are_no_bounds():
    suite, _ = compared(World({"t.py::a": broken(0, until=15), "t.py::b": broken(8, "other")}))
    assert bounds.start_bounds(suite, EVERY) is None


JAX = PackageChange("jax", "0.1", "0.2", "broke")
NO_SCIPY = PackageChange("scipy", "1.0", None, "broke", dropped_by="jax 0.2")
GONE = "module 'jax.core' has no attribute 'Var'"


@pytest.mark.parametrize(
    ("error", "culprit", "fault"),
    [
        (raising("shapes differ"), JAX, "jax"),
        (raising(GONE, "AttributeError"), JAX, "removal"),
        (raising("jax.core.Var  was deprecated and removed", "AttributeError"), JAX, "removal"),
        (raising(GONE, "AttributeError", "jax/_src/pjit.py"), JAX, "jax"),
        (raising("No module named 'jax._src.maps'", "ModuleNotFoundError"), JAX, "library"),
        (raising("No module named 'scipy'", "ModuleNotFoundError"), NO_SCIPY, "library"),
        (raising("No module named 'scipy'", "ModuleNotFoundError", "jax/a.py"), NO_SCIPY, "jax"),
        (raising("shapes differ"), PackageChange("flax", "1", "2", "broke"), "library"),
        (raising("shapes differ"), PackageChange("numpy", "1", "2", "broke"), "package"),
        (raising(GONE, "AttributeError"), None, None),
    ],
)
def test_whose_fault_it_is(error, culprit, fault):
    assert whose_fault(error, [culprit] if culprit else [], {"flax"}, None)[0] == fault


def test_a_library_that_breaks_another_is_listed_once_with_its_fallout():
    same = {"steps": [Step("jax", "1", "2")], "fault": "removal", "family": "f", "home": "flax"}
    causes = [
        Cause(["gone"], {suite: tests}, "1", "2", **same)
        for suite, tests in {"brax 0.1": ["a", "b"], "flax 0.2": ["c"]}.items()
    ]
    (line,) = map(cause_json, merged(causes))
    assert (line["library"], line["tests"]) == ("flax", ["c"])
    assert line["fallout"] == {"brax": ["a", "b"]}
