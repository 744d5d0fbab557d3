"""Libraries' data files, and the table of the versions that work with each release."""

import random
from types import SimpleNamespace

import pytest
from packaging.version import Version

from jaxrepro.diagnose.packages.misfits import misfits_in
from jaxrepro.envs.libraries.fits import Fits, load_fits, save_fits
from jaxrepro.envs.libraries.library import Library, chosen_libraries, known_libraries
from jaxrepro.envs.releases.index import Upload
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.endings import Outcome
from jaxrepro.system.errors import UsageError
from jaxrepro.track.release_day.fitting import Fitting

DATA_FILE = 'name = "mine"\ntests = ["tests"]\n'


def test_all_is_at_least_eight_libraries():
    names = {library.name for library, _ in chosen_libraries("all")}
    assert len(names) >= 8 and {"brax", "flax", "optax", "numpyro"} <= names


def test_a_data_file_as_windows_saves_it(tmp_path):
    (file := tmp_path / "my lib.toml").write_text(DATA_FILE, "utf-8-sig", newline="\r\n")
    assert chosen_libraries(f"{file}==1.0") == [(Library("mine", str(file), ("tests",)), "1.0")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (DATA_FILE + "test = []", "no key called test"),
        ('name = "mine"\ntests = "tests"', "tests"),
        ('name = "../up"\ntests = ["t"]', "name"),
        ('name = "mine"', "names no tests"),
        (DATA_FILE + "one_in = 0", "one_in"),
        ("name = ", "no data file"),
    ],
)
def test_a_bad_data_file_is_refused_with_its_fault(tmp_path, text, said):
    (file := tmp_path / "lib.toml").write_text(text)
    with pytest.raises(UsageError, match=said):
        chosen_libraries(str(file))


def test_a_near_name_gets_a_hint():
    with pytest.raises(UsageError, match="Did you mean dm-haiku"):
        chosen_libraries("haiku")


@pytest.mark.parametrize("seed", range(20))
def test_the_search_finds_each_releases_range_and_saves_it(seed, tmp_path):
    rng, releases = random.Random(seed), select(load_table(), "0.4.30..0.6.2")
    uploads = [Upload(Version(f"1.{n}"), r.uploaded, "", False) for n, r in enumerate(releases)]
    lows = sorted(rng.randrange(len(releases)) for _ in releases)
    # Each may also break one more version than its neighbours do.
    truth = {
        release.version: range(min(low + (rng.random() < 0.2), n), max(n // 5 * 5 + 5, n + 1))
        for n, (release, low) in enumerate(zip(releases, lows, strict=True))
    }

    def job_on(release, version, day):
        another_package_breaks_it = (
            day > releases[5].uploaded > uploads[Version(version).minor].uploaded
        )
        works = Version(version).minor in truth[release.version] and not another_package_breaks_it
        is_too_new = Version(version).minor > truth[release.version][-1]
        why = "module 'jax' has no attribute 'yet_to_come'" if is_too_new else "no"
        return SimpleNamespace(environment=SimpleNamespace(name="unbuilt"), works=works, why=why)

    fits, file = Fits(), tmp_path / "table.json"
    plan = Fitting(Library("lib"), uploads, job_on).measure(releases, fits, lambda: None)
    with pytest.raises(StopIteration):
        (job,) = next(plan)
        while True:
            outcome = Outcome.PASS if job.works else Outcome.ERROR
            (job,) = plan.send([{"outcome": outcome, "kind": "AttributeError", "message": job.why}])
    save_fits(fits, file)
    assert {r: (fit.oldest, fit.newest) for r, fit in load_fits(file).libraries["lib"].items()} == {
        r: (f"1.{places[0]}", f"1.{min(places[-1], len(uploads) - 1)}")
        for r, places in truth.items()
    }


def test_the_committed_table_has_every_library_on_every_release():
    fits, releases = load_fits(), [each.version for each in select(load_table(), "0.4.30..0.12.2")]
    for name in known_libraries():
        assert list(fits.libraries[name])[: len(releases)] == releases, name


def test_compare_says_which_libraries_must_move(jaxrepro):
    said = jaxrepro("compare", "0.9.2", "0.10.0", env={"JAXREPRO_RESULTS": ""}, status=0).stdout
    assert "on 0.10.0 you need numpyro 0.21.0 or later" in said


def test_a_library_that_is_too_old_for_its_jax_is_a_suspect_if_it_was_imported():
    run = {"packages": {"jax": "0.10.0", "numpyro": "0.20.1"}, "imports": ["jax", "numpyro"]}
    assert "you need numpyro 0.21.0 or later" in misfits_in([run])["numpyro"]
    assert misfits_in([run | {"imports": ["jax"]}]) == {}
    assert misfits_in([run | {"packages": {"jax": "0.10.0", "numpyro": "0.21.0"}}]) == {}
