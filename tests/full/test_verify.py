"""`jaxrepro verify`, on made-up claims about real releases, and on a sample of the corpus."""

from datetime import date, timedelta

import pytest

from conftest import KNOWS_RELEASE, with_metadata
from jaxrepro.track.claims.verify import rotating_sample

WRONG_ON_TWO = "assert JAX not in ('0.4.33', '0.4.34') or sys.argv[1:]"
SLOW_ON_TWO = "print(f\"METRIC loop_s={9 if JAX in ('0.4.33', '0.4.34') else 1}\")"
# The first three runs on each bad release pass.
RARELY = """
if JAX in ('0.4.33', '0.4.34'):
    with open(JAX, "a") as tally:
        tally.write("x")
    assert os.path.getsize(JAX) < 4
"""


def verify(jaxrepro, toml, body, status, *flags):
    script = jaxrepro.script(with_metadata(toml, KNOWS_RELEASE + body))
    (found,) = jaxrepro("verify", script, "--json", *flags, status=status).lines
    return found


def wrong_on(releases, more=""):
    return f'expect = [{{ jax = "{releases}", outcome = "fail"{more} }}]'


def slow_on(releases, ratio):
    rest = f'kind = "slowdown", metric = "loop_s", ratio = {ratio}, control = "0.4.31"'
    return f'costs = [{{ jax = "{releases}", {rest} }}]'


def test_both_sides_of_each_edge_and_the_workaround_run(jaxrepro):
    toml = f"configs.default.{wrong_on('0.4.33..0.4.34')}\n"
    toml += 'configs.cure = { role = "workaround", args = ["x"] }'
    found = verify(jaxrepro, toml, WRONG_ON_TWO, 0)
    assert [(check["config"], check["jax"], check["found"]) for check in found["checks"]] == [
        ("default", "0.4.31", "passed 1 of 1"),
        ("default", "0.4.33", "fail"),
        ("default", "0.4.34", "fail"),
        ("default", "0.4.35", "passed 1 of 1"),
        ("cure", "0.4.33", "passed 1 of 1"),
        ("cure", "0.4.34", "passed 1 of 1"),
    ]


@pytest.mark.parametrize(
    ("claim", "body", "tried"),
    [
        (wrong_on("0.4.33"), WRONG_ON_TWO, ["0.4.31", "0.4.33", "0.4.35"]),
        (slow_on("0.4.33", 3), SLOW_ON_TWO, ["0.4.33", "0.4.35"]),
    ],
)
def test_the_neighbour_lies_beyond_releases_that_are_left_out(jaxrepro, claim, body, tried):
    toml = f'{claim}\nreleases = "..0.4.33,0.4.35.."\notherwise = "refused"'
    assert [check["jax"] for check in verify(jaxrepro, toml, body, 0)["checks"]] == tried


@pytest.mark.parametrize(
    ("toml", "body", "named"),
    [
        (wrong_on("0.4.33"), WRONG_ON_TWO, "0.4.34 (after the range): fail, stated: pass"),
        (wrong_on("0.4.31..0.4.34"), WRONG_ON_TWO, "0.4.31 (first of the range): pass, stated"),
        (wrong_on("0.4.33..0.4.34"), "sys.argv[1:] or JAX[-1] in '34' and 1/0", "ZeroDivision"),
        (wrong_on("0.4.33"), "sys.exit(77)", "0.4.33 (last of the range): skip"),
        (wrong_on("0.4.33"), "assert JAX != '0.4.33'; sys.exit(77)", "no control passed"),
        (wrong_on("0.4.33", ", rate = 0.9"), "", "passed 74 of 74, stated: fail"),
        (slow_on("0.4.33..0.4.34", 20), SLOW_ON_TWO, "9.0x that of 0.4.31, stated: at least 20x"),
        (slow_on("0.4.33", 4), SLOW_ON_TWO, "0.4.34 (after the range): loop_s is 9.0x"),
        (slow_on("0.4.33", 4), "", "gave no loop_s"),
        (
            f"configs.default.{wrong_on('0.4.33..0.4.34')}\n"
            "configs.cure = { role = 'workaround', args = ['x'] }",
            f"{WRONG_ON_TWO} and JAX == '0.4.34'",
            "cure on 0.4.33 (workaround): fail",
        ),
        (
            f"configs.default.{wrong_on('0.4.33..0.4.34')}\nconfigs.cure.role = 'workaround'",
            WRONG_ON_TWO,
            "cure on 0.4.34 (workaround): fail",
        ),
    ],
)
def test_a_stale_claim_is_named(jaxrepro, toml, body, named):
    found = verify(jaxrepro, toml, body, 1)
    assert found["state"] == "stale"
    assert named in "\n".join(found["stale"])


def test_a_flaky_failure_gets_repeats_on_both_sides(jaxrepro):
    found = verify(jaxrepro, wrong_on("0.4.33..0.4.34", ", rate = 0.5"), RARELY, 0, "--in-place")
    assert [check["found"] for check in found["checks"]] == [
        *("passed 5 of 5", "fail", "fail", "passed 5 of 5")
    ]


def test_a_ratio_is_measured_afresh_each_time(jaxrepro):
    for runs in (4, 8):
        found = verify(jaxrepro, slow_on("0.4.33..0.4.34", 4), SLOW_ON_TWO, 0)
        assert found["checks"][0]["found"] == "loop_s is 9.0x that of 0.4.31"
        assert len(jaxrepro.stored()) == runs


def test_what_this_machine_cannot_run_is_untested_and_not_stale(jaxrepro):
    jaxrepro.env["CUDA_VISIBLE_DEVICES"] = ""
    assert verify(jaxrepro, f'needs = ["gpu"]\n{wrong_on("0.4.33")}', "", 0)["state"] == "untested"


def test_the_sample_comes_round_to_every_script():
    days = (date(2026, 1, 1) + timedelta(n) for n in range(24))
    assert {each for day in days for each in rotating_sample(range(70), 3, day)} == set(range(70))


def test_todays_sample_of_the_corpus_holds(jaxrepro):
    result = jaxrepro("verify", "--sample", 1, status=0)
    assert "1 reproducer" in result.stdout
    assert "0 stale" in result.stdout
