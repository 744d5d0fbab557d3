import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.tags import platform_tags
from packaging.version import Version

from jaxrepro.envs.releases.refresh import refreshed
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import ReleaseTable, load_table
from jaxrepro.envs.releases.wheels import table_of_builds
from jaxrepro.programs.version_ranges import VersionRanges
from jaxrepro.system.errors import UsageError
from jaxrepro.system.serve import loopback_server

TABLE = replace(load_table(), follows_index=False)
VERSIONS = [release.version for release in TABLE.releases]


def versions(spec):
    return [release.version for release in select(TABLE, spec)]


def test_the_tables_traps():
    assert sorted(VERSIONS, key=Version) == VERSIONS
    assert len(versions("0.4.18..0.12.1")) == 47
    assert versions("0.4.31..0.4.33") == ["0.4.31", "0.4.33"]
    assert versions("0.9.0") == ["0.9.0"]
    assert versions("0.10.0, v0.9.0.1,0.10") == ["0.9.0.1", "0.10.0"]
    assert [release.jaxlib for release in select(TABLE, "0.4.37,0.5.2")] == ["0.4.36", "0.5.1"]


@given(st.lists(st.tuples(st.sampled_from(VERSIONS), st.sampled_from(VERSIONS)), min_size=1))
def test_a_spec_and_a_stated_range_name_the_same_releases(pairs):
    spec = ",".join("..".join(sorted(pair, key=Version)) for pair in pairs)
    assert versions(spec) == [v for v in VERSIONS if v in VersionRanges.parse(spec)]
    assert {end for pair in pairs for end in pair} <= set(versions(spec))


@given(st.text("0123456789.,latesv ", max_size=15))
def test_any_spec_gives_releases_or_a_usage_error(spec):
    try:
        assert versions(spec)
    except UsageError as error:
        assert error.next_step


def test_nightlies_from_an_index_are_paired_and_ordered(tmp_path):
    native = f"cp312-cp312-{next(platform_tags())}"
    for name in (
        "jax/jax-0.6.1.dev20250502-py3-none-any.whl",
        "jax/jax-0.6.1.dev20250420-py3-none-any.whl",
        f"jaxlib/jaxlib-0.6.1.dev20250502-{native}.whl",
        "jaxlib/jaxlib-0.6.1.dev20250420-cp312-cp312-win_amd64.whl",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with loopback_server(tmp_path, 0) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            builds = table_of_builds(f"http://127.0.0.1:{server.server_port}", TABLE).releases
        finally:
            server.shutdown()
    assert [(build.label, build.jaxlib) for build in builds] == [
        ("0.6.1.dev20250420", "0.6.0"),
        ("0.6.1.dev20250502", "0.6.1.dev20250502"),
    ]
    assert builds[1].requirement("jaxlib").startswith("jaxlib @ http://127.0.0.1")
    (only_jaxlib,) = table_of_builds(str(tmp_path / "jaxlib"), TABLE).releases
    assert (only_jaxlib.version, only_jaxlib.jaxlib) == ("0.6.1", "0.6.1.dev20250502")


@pytest.mark.parametrize("missing", ["0.4.37", "0.8.3"])
def test_refresh_finds_a_release_and_the_pins_of_its_day(missing):
    without = ReleaseTable([r for r in TABLE.releases if r.version != missing], {})
    table = refreshed(without, lambda message: None)
    assert select(table, missing) == [replace(select(TABLE, missing)[0], xla=None)]
    assert "yanked" in table.unavailable["0.4.32"]
