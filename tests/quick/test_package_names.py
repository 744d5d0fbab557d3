"""Only names that the user meant as packages are asked of the index."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxrepro.envs.environment import Environment
from jaxrepro.envs.inventory import Inventory
from jaxrepro.envs.projects.carry import Packing
from jaxrepro.envs.projects.lock_files import read_listing
from jaxrepro.envs.projects.project_files import read_project
from jaxrepro.programs.document import Installs
from jaxrepro.programs.targets import find_target


@given(
    st.sampled_from(
        [
            *("%pip install", "!pip install", "pip install", "! pip3 -q install", "!uv add"),
            *("!uv pip install", "%uv pip install", "!{sys.executable} -m pip install"),
            *("!sudo -H /usr/bin/pip3.11 install", "!yes | X=1 pip --timeout 5 install"),
        ]
    ),
    st.lists(
        st.sampled_from(
            [
                *("-q", "-qU", "--upgrade", "--force", "--no-cache-dir", "\\\n ", "-qr wanted"),
                *("-rwanted", "--timeout 60", "--timeout=60", "--retries 3", "--platform linux"),
                *("--group dev", "--never-seen value", "-Z value", "requirements.txt", "."),
                *("-f https://example.org/wheels", "-e lib", "mine-1-py3-none-any.whl"),
            ]
        ),
        max_size=4,
    ),
    st.sampled_from(["", "  # it's once", " > log 2>&1", " &>log", " | tail -1", " -q"]),
    st.sampled_from(["", "    "]),
)
def test_an_install_line_is_read_and_never_run(tool, options, tail, indent):
    installs = Installs()
    source = f"x = 1\n{indent}{tool} {' '.join(options)} optax 'flax>=0.8'{tail}\ny = 2"
    left = installs.taken_from(source).split("\n")
    assert installs.requirements == ["optax", "flax>=0.8"]
    assert list(filter(None, left)) == ["x = 1", f"{indent}pass", "y = 2"]
    assert len(left) == source.count("\n") + 1


@pytest.mark.parametrize(
    ("cell", "left", "wanted"),
    [
        ("!pip install a && python prepare.py", "!true && python prepare.py", ["a"]),
        ("%pip install a; echo 'b; pip install c'", "!true; echo 'b; pip install c'", ["a"]),
        ("!cd lib && pip install a && uv add b", "!cd lib && true && true", ["a", "b"]),
        ("!if test -d x; then pip install a; fi", "!if test -d x; then true; fi", ["a"]),
        ("!(cd lib; pip install .) || echo no", "!(cd lib; true) || echo no", []),
        ("log = !pip install a", "log = !true", ["a"]),
        ("%%bash\npip install \\\n a\necho done", "%%bash\ntrue \\\n\necho done", ["a"]),
        ("%micromamba install -y pytorch", "pass", []),
        ("!conda env update -f e.yml; uv sync; pip uninstall -y jax", "pass", []),
        ("!pip install -i https://example.org/simple mine flax", "pass", ["flax"]),
        ("!pip install -f https://example.org/jax-releases/cuda.html rare", "pass", ["rare"]),
        ('"""First\npip install the usual\n"""', None, []),
        ("%%writefile README.md\npip install mine", None, []),
        ("!pip list | grep install", None, []),
        ("!echo pip install a  # pip install b", None, []),
        ("pip = install\nuv -add", None, []),
    ],
)
def test_only_the_install_is_taken_out(cell, left, wanted):
    installs = Installs()
    assert (installs.taken_from(cell), installs.requirements) == (left or cell, wanted)


def test_what_is_left_out_is_named():
    installs = Installs()
    installs.taken_from("!pip install -qr requirements.txt --never-seen optax")
    assert "-qr requirements.txt; --never-seen optax." in installs.facts().warnings[0]


def test_condas_names_are_translated_or_left_out(tmp_path):
    lines = [
        *("python=3.12.4=h19_0_cpython", "jax=0.4.30=pyhd8_0", "pytorch=2.3.1=cpu_py312h_0"),
        *("ours=1.0=py_0", "libblas=3.9.0=22_linux64", "tzdata=2024a=h0c5_0", "rare=2.0=pypi_0"),
    ]
    (path := tmp_path / "export.txt").write_text("\r\n".join(lines), "utf-8-sig")
    listing = read_listing(path)
    assert list(map(str, listing.requirements)) == ["jax==0.4.30", "torch==2.3.1", "rare==2.0"]
    assert "ours (conda's name)" in listing.left_out


def install(folder, name, *, info="dist-info", requires=(), **files):
    (place := folder / f"{name}-1.{info}").mkdir(parents=True)
    facts = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {each}" for each in requires)]
    (place / ("METADATA" if info == "dist-info" else "PKG-INFO")).write_text("\n".join(facts))
    (place / "top_level.txt").write_text(name)
    for file, text in files.items():
        (place / file.replace("_json", ".json")).write_text(text)


def environment_of(*folders):
    return Environment(Path(sys.executable), folders[0], "3.12.1", {}, False, folders)


def test_a_package_with_no_origin_in_an_index_is_not_carried_by_name(tmp_path):
    site = tmp_path / "site-packages"
    install(site, "indexed", INSTALLER="pip")
    install(site, "flax", INSTALLER="conda", requires=["needed"])
    install(site, "needed", INSTALLER="conda")
    install(site, "channel", INSTALLER="conda")
    install(site, "by_hand", info="egg-info")
    gone = {"url": (tmp_path / "gone").as_uri(), "dir_info": {}}
    install(site, "moved", direct_url_json=json.dumps(gone))
    (script := tmp_path / "s.py").write_text(
        "import indexed, flax, needed, channel, by_hand, moved"
    )
    said = []
    packing = Packing(find_target(str(script)), set(), set(), said.append)
    assert packing.from_environment(environment_of(site)).requirements == (
        "flax",
        "indexed",
        "needed",
    )
    assert [line.split()[0] for line in said] == ["by-hand", "channel", "moved"]


@pytest.mark.parametrize("sources", [".", "src"])
def test_an_egg_link_is_a_local_project(tmp_path, sources):
    install(tmp_path / sources, "linked", info="egg-info")
    (tmp_path / "setup.py").touch()
    (package,) = Inventory.of(environment_of(tmp_path / sources)).packages.values()
    assert (package.folder, package.is_editable, package.can_be_installed) == (
        tmp_path,
        True,
        False,
    )


def write_project(folder, needs=(), more=""):
    (folder / folder.name).mkdir(parents=True)
    (folder / folder.name / "__init__.py").touch()
    (folder / "pyproject.toml").write_text(
        f'[project]\nname = "{folder.name}"\nversion = "1"\ndependencies = {list(needs)}\n'
        f'[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n{more}'
    )


def test_a_local_project_keeps_the_sources_of_its_own_dependencies(tmp_path):
    write_project(tmp_path / "inner")
    sources = "[tool.uv.sources]\ninner.path = '../inner'\nlost.workspace = true\n"
    sources += "remote.git = 'https://example.org/remote'"
    write_project(tmp_path / "outer", ["inner", "lost", "remote"], sources)
    write_project(tmp_path / "app", ["outer"], "[tool.uv.sources]\nouter.path = '../outer'")
    (script := tmp_path / "app/s.py").write_text("import outer")
    packing = Packing(find_target(str(script)), set(), set(), lambda text: None)
    assert packing.surely_needed() == []
    carried = packing.from_project()
    assert [project.name for project in carried.projects] == ["outer", "inner"]
    assert (carried.requirements, [*json.loads(carried.uv_table)["sources"]]) == (
        ("remote",),
        ["remote"],
    )


def test_a_member_has_the_sources_of_its_workspace(tmp_path):
    table = "[tool.uv]\nworkspace.members = ['*']\nsources.lib.workspace = true"
    (tmp_path / "pyproject.toml").write_text(table)
    write_project(tmp_path / "lib")
    write_project(tmp_path / "app", ["lib"])
    assert read_project(tmp_path / "app", print).local == {"lib": tmp_path / "lib"}


def test_threads_can_look_for_uv_at_once():
    """The first to ask is held up where Python 3.11 has made its table, but not yet filled it."""
    program = """
import sysconfig, time
from concurrent.futures import ThreadPoolExecutor
fill = sysconfig._init_posix
sysconfig._init_posix = lambda table: (time.sleep(0.2), fill(table))
sysconfig._CONFIG_VARS = None
from jaxrepro.system.processes import uv
print(len(set(ThreadPoolExecutor(4).map(lambda _: uv.find_uv_bin(), range(4)))))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"
