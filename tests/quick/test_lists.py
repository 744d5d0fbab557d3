"""Each format of a list of packages gives the right versions, however it was saved."""

import functools
import http.server
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxrepro.envs.inventory import applies
from jaxrepro.envs.projects.formats.poetry_dependencies import choices_in
from jaxrepro.envs.projects.lock_files import read_listing
from jaxrepro.envs.projects.project_files import read_project
from jaxrepro.programs.bug_report import read_bug_report
from jaxrepro.programs.requirements import name_of
from jaxrepro.run.requests.sides import release_of
from jaxrepro.system.errors import UsageError

PINS = {"jax": "0.4.30", "ml-dtypes": "0.4.0"}
# In each, JAX and DTYPES stand for the two names.
FORMATS = {
    "pip list": "Package  Version\n-------- -------\nJAX      0.4.30\nDTYPES 0.4.0\n",
    "pip list with notices": "$ pip list\nWARNING: Ignoring invalid distribution ~ip\n"
    "PACKAGE VERSION Build\n--- --- ---\nJAX 0.4.30 1\nDTYPES 0.4.0\n\n"
    "[notice] A new release of pip is available: 24.0 -> 24.2\n",
    "uv pip list": "Using Python 3.12.4 environment at: env\nPackage Version\n--- ---\n"
    "JAX 0.4.30\nDTYPES 0.4.0",
    "pip list through grep": "\x1b[01;31mJAX\x1b[m     0.4.30\nDTYPES\t0.4.0\n",
    "pip freeze in a fence": "```text\nJAX==0.4.30\nDTYPES==0.4.0\n```",
    "pip's JSON": '[{"name": "JAX", "version": "0.4.30"},\n{"name": "DTYPES", "version": "0.4.0"}]'
    "\n[notice] To update, run: pip install --upgrade pip",
    "conda list": "# packages in environment at /opt/ml:\n#\n# Name Version Build Channel\n"
    "_libgcc_mutex 0.1 main\nJAX 0.4.30 pyhd8ed1ab_0 conda-forge\nDTYPES 0.4.0 pypi_0 pypi\n"
    "ours 1.0 py_0 private\nx264 1!164.3095 h166bdaf_2\n",
    "conda list through grep": "JAX 0.4.30 pyhd8_0\nDTYPES 0.4.0 py312h_1\nours 1.0 py_0\n",
    "mamba list": 'List of packages in environment: "/opt/ml"\n\n  Name Version Build Channel\n'
    "──────\n  JAX 0.4.30 pyhd8_0 conda-forge\n  DTYPES 0.4.0 py312h_1 conda-forge\n"
    "  ours 1.0 py_0 private\n",
    "conda's JSON": json.dumps(
        [
            {"name": name, "version": version, "build_string": "py_0", "channel": "conda-forge"}
            for name, version in (("JAX", "0.4.30"), ("DTYPES", "0.4.0"), ("ours", "1.0"))
        ],
        indent=2,
    ),
    "conda list --explicit": "# platform: linux-64\n@EXPLICIT\n"
    "https://example.org/noarch/JAX-0.4.30-pyhd8_0.conda#0a1b\n"
    "https://example.org/linux-64/DTYPES-0.4.0-py312h_1.tar.bz2\n"
    "https://example.org/noarch/ours-1.0-py_0.conda\n",
    "mamba list --export": 'List of packages in environment: "/opt/ml"\n'
    "JAX=0.4.30=pyhd8_0\nDTYPES=0.4.0=pypi_0\nours=1.0=py_0\n",
    "environment.yml": "Name: ml\nDependencies:\n  - Python=3.10\n  - conda-forge::JAX=0.4.30\n"
    "  - ours\n  - sel(win): six\n  - DTYPES>=0.5  # pip runs last\n  - Pip:\n    - DTYPES==0.4.0",
    "conda env export": "name: ml\nchannels:\n- defaults\ndependencies:\n- _mutex=0.1=main\n"
    "- JAX=0.4.30=pyhd8_0\n- DTYPES=0.4.0=py312h_1\n- ours=1.0=py_0\n- tzdata=2024a=h0_0\n"
    "prefix: /opt/ml\n",
    "Pipfile.lock": json.dumps(
        {
            "_meta": {"sources": [{"name": "pypi", "url": "https://pypi.python.org/simple"}]},
            "default": {
                "JAX": {"version": "==0.4.30", "extras": ["cpu"]},
                "DTYPES": {"version": "==0.4.0", "markers": "python_version >= '3.9'"},
                "colorama": {"version": "==0.4.6", "sys_platform": "== 'win32'"},
            },
            "develop": {"pytest": {"version": "==8.0.0"}},
        },
        indent=4,
    ),
    "pyproject.toml": '[project]\nname = "mine"\ndescription = """\nname: not YAML"""\n'
    'dependencies = ["mine[core]"]\n[project.optional-dependencies]\ncore = ["JAX==0.4.30"]\n'
    'gpu = ["six"]\n[dependency-groups]\ndev = ["DTYPES==0.4.0"]\ndocs = ["sphinx"]\n',
    "poetry's pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"\nJAX = "0.4.30"\n'
    'six = {version = "*", optional = true}\n[tool.poetry.group.test.dependencies]\n'
    'DTYPES = [{version = "0.2.0", python = "<3.10"}, {version = "0.4.0", python = "^3.10"}]\n',
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="list"):
        (path := tmp_path / name).write_text(text)
        return read_listing(path)

    return read


def here(listing):
    return [str(e).partition(";")[0].strip() for e in listing.requirements if applies(e, "3.12")]


def make_project(folder, more=""):
    folder.mkdir(parents=True)
    (folder / "pyproject.toml").write_text(f"[project]\nname = '{folder.name}'\n{more}")
    return folder


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=8)
@given(
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n", "  \n"]),
    names=st.sampled_from([("jax", "ml-dtypes"), ("JAX", "ML_DTYPES"), ("Jax", "ml_dtypes")]),
    note=st.sampled_from(["", "\n", "# kept for März\n"]),
    file=st.sampled_from(["old", "OLD.TXT", "uv.lock", "environment.yml", "pyproject.toml.bak"]),
)
def test_a_format_is_read_however_it_is_saved(
    tmp_path_factory, form, encoding, newline, names, note, file
):
    text = note + FORMATS[form].replace("JAX", names[0]).replace("DTYPES", names[1]) + "\n" + note
    path = tmp_path_factory.getbasetemp() / file
    path.write_bytes(text.replace("\n", newline).encode(encoding))
    listing = read_listing(path)
    found = {name_of(e): str(e.specifier) for e in listing.requirements if applies(e, "3.12")}
    assert found == {name: f"=={version}" for name, version in PINS.items()}
    assert (len(here(listing)), listing.settings) == (2, {})


@settings(max_examples=150)
@given(st.sampled_from(list(FORMATS.values())), st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 30))
    put_in = data.draw(st.text('=<[]{}@/.-:;#*, \n"1a', max_size=3))
    (path := tmp_path_factory.getbasetemp() / "damaged").write_text(
        text[:start] + put_in + text[end:]
    )
    try:
        read_listing(path)
    except UsageError as error:
        assert error.next_step


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name: ml\n", "environment.yml: it has no 'dependencies'"),
        ("dependencies:\n  - jax\n - numpy\n", "on line 3"),
        ("dependencies:\n  - jax: 0.4.30\n", "only `pip:` may stand"),
        ("dependencies:\n  - pip:\n    - six\n    - jax=0.4.30\n", "Entry 2 under `pip:`"),
        ("Package Version\njax 0.4.30\nnumpy\n", "line 3 is not a name and a version"),
        ("@EXPLICIT\njax\n", "line 2 is not the URL of a conda package"),
        ("\n", "is empty"),
        ('[{"name": null, "version": "1"}]', "is not a package's name and version"),
        ('[{"name": "jax"}]', "it has no 'version'"),
        ('{"default": {"jax": ', "Pipfile.lock"),
        ('[packages]\njax = "*"', "is a Pipfile"),
        ('lock-version = "2.0"\ncreated-by = "us"\npackages = []', "lock-version is 2.0"),
        ('[project]\nrequires-python = "3.12"', "Invalid specifier"),
        ("[dependency-groups]\ndev = [{include-group = 'dev'}]", "Cyclic"),
        ("six\n-r\n", "Line 2 of"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, text, said):
    with pytest.raises(UsageError) as refused:
        read(text)
    assert said in refused.value.cause


@pytest.mark.parametrize(
    ("spec", "wanted"),
    [
        ("numpy", ["numpy"]),
        ("numpy=1.26", ["numpy==1.26.*"]),
        ("numpy==1.26", ["numpy==1.26"]),
        ("numpy 1.26.4 py312*", ["numpy==1.26.4"]),
        ("numpy=1.26*", ["numpy==1.26.*"]),
        ("numpy=1.26=py312_0", ["numpy==1.26"]),
        ("numpy >= 1.24 , <2.*", ["numpy<2,>=1.24"]),
        ("numpy=1.24|1.26.*", ["numpy==1.26.*"]),
        ("defaults/linux-64::numpy[version='>=1.2,<2', build=py*]", ["numpy<2,>=1.2"]),
        ("pytorch=2.3.1", ["torch==2.3.1"]),
        ("jaxlib=0.4.30=cuda120py312h_200", ["jaxlib==0.4.30", "jax[cuda12]"]),
        ("jaxlib=*=*cuda*", ["jaxlib", "jax[cuda]"]),
        ("cudatoolkit=11.8", []),
        ("flatbuffers", []),
    ],
)
def test_condas_way_to_ask_for_a_version(read, spec, wanted):
    assert here(read(f"dependencies:\n- {spec}")) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "dependencies: [python=3.10]",
        "dependencies: [python=3.10.14=hd12_0_cpython]",
        "python 3.10.14 hd12_0_cpython conda-forge",
        '{"_meta": {"requires": {"python_full_version": "3.10.14"}}, "default": {}}',
        '[tool.poetry.dependencies]\npython = "3.10"',
    ],
)
def test_a_list_may_name_its_python(read, text):
    assert read(text).python == "==3.10.*"


def test_pip_lists_an_editable_package_by_its_folder(read, tmp_path):
    mine = make_project(tmp_path / "my code")
    rows = [
        ("Package", "Version", "Editable project location", "Location", "Installer"),
        ("jax", "0.4.30", "", "/site", "conda"),
        ("mine", "1.0", str(mine), "/site", "pip"),
        ("gone", "1.0", "/no/such/folder", "/site", "pip"),
        ("ours", "1.0", "", "/site", "conda"),
    ]
    for count, lines in ((3, rows[:4]), (5, rows)):
        width = len(str(mine)) + 30
        listing = read("\n".join("".join(c.ljust(width) for c in row[:count]) for row in lines))
        assert (here(listing), listing.projects) == (["jax==0.4.30"], [mine])
        assert listing.left_out[0] == "gone (a local path that is not here)"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("jax==0.4.\\\n30 \\\n  --hash=sha256:00\n# a note \\\nsix", ["jax==0.4.30", "six"]),
        ("git+git@host:us/a.git@v1#egg=a[x]", ["a[x] @ git+ssh://git@host/us/a.git@v1#egg=a"]),
        ("-e a @ git+https://host/a", ["a @ git+https://host/a"]),
        ("https://host/a_b-1-py3-none-any.whl#sha256=00 ; os_name == 'nt'", []),
        ("https://host/a-b-1.0.tar.gz", ["a-b @ https://host/a-b-1.0.tar.gz"]),
    ],
)
def test_a_line_is_read_as_pip_reads_it(read, text, wanted):
    assert here(read(text)) == wanted


def test_several_options_on_a_line(read):
    assert read("--pre --no-index -fhttps://host/a --find-links='https://host/b'").settings == {
        "prerelease": "allow",
        "no-index": True,
        "find-links": ["https://host/a", "https://host/b"],
    }


def test_a_local_path_starts_from_the_current_folder(read, tmp_path, monkeypatch):
    ours, _, beside = (make_project(tmp_path / each) for each in ("lib", "lists/lib", "lists/b"))
    monkeypatch.chdir(tmp_path)
    listing = read(f"-e lib[x]\n./b\nlib @ {ours.as_uri()} ; os_name != 'nt'", "lists/dev.txt")
    assert (listing.projects, listing.requirements) == ([ours, beside, ours], [])


def test_a_file_is_included_from_a_url(read, tmp_path):
    (tmp_path / "top.txt").write_text("jax==0.4.30\n-r base.txt")
    (tmp_path / "base.txt").write_text("six\n-r top.txt")
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://us:secret@127.0.0.1:{server.server_port}"
        assert here(read(f"-r {url}/top.txt")) == ["jax==0.4.30", "six"]
        with pytest.raises(UsageError, match=r"Cannot read http://127.*gone.txt.*404"):
            read(f"-r {url}/gone.txt")
        server.shutdown()


def test_each_kind_of_entry_in_a_pylock(read, tmp_path):
    inner = make_project(tmp_path / "mono/inner")
    sums = "hashes = {sha256 = '00'}"

    def wheels(name, *tags, host="https://host"):
        files = (f"{{url = '{host}/{name}-1-{tag}.whl', {sums}}}" for tag in tags)
        return f"wheels = [{', '.join(files)}]"

    entries = {
        "a": "vcs = {type = 'git', url = 'https://host/a', commit-id = '1f', subdirectory = 'py'}",
        "b": "vcs = {type = 'git', path = 'b', commit-id = '1f'}",
        "c": f"archive = {{url = 'https://host/c.zip', subdirectory = 'py', {sums}}}",
        "d": "directory = {path = 'mono', subdirectory = 'inner'}",
        "e": f"marker = 'os_name == \"nt\"'\narchive = {{url = 'https://host/e.zip', {sums}}}",
        "f": "marker = '\"x\" in extras'\ndirectory = {path = 'gone'}",
        "g": wheels("g", "py3-none-any", host="https://files.pythonhosted.org"),
        "h": wheels("h", "cp311-none-any", "cp312-none-any", "cp312-cp312-win32"),
        "i": wheels("i", "cp312-cp312-win32"),
    }
    packages = "".join(f"[[packages]]\nname = '{n}'\n{rest}\n" for n, rest in entries.items())
    listing = read(f"lock-version = '1.0'\ncreated-by = 'us'\n{packages}")
    assert here(listing) == [
        "a @ git+https://host/a@1f#subdirectory=py",
        f"b @ git+{tmp_path.as_uri()}/b@1f",
        "c @ https://host/c.zip#subdirectory=py",
        "g==1",
        "h @ https://host/h-1-cp312-none-any.whl",
    ]
    assert (listing.projects, listing.left_out) == ([inner], ["i (no wheel for this machine)"])


def test_an_old_poetry_lock(read):
    listing = read("""
        [[package]]
        name = "etils"
        version = "1.7.0"
        source = {type = "git", url = "git@host:us/all.git", resolved_reference = "1f", subdirectory = "py"}
        [package.dependencies]
        fsspec = {version = "*", optional = true, markers = "extra == \\"epath\\""}
        numpy = [
            {version = "<2", markers = "python_version < '3.10'"},
            {version = ">=2", markers = "python_version >= '3.10'"},
        ]
        [[package]]
        name = "fsspec"
        version = "2024.2.0"
        [[package]]
        name = "numpy"
        version = "1.26.4"
        [[package]]
        name = "numpy"
        version = "2.0.0"
        [metadata]
    """)  # noqa: E501
    from_git = "etils @ git+ssh://git@host/us/all.git@1f#subdirectory=py"
    assert here(listing) == [from_git, "fsspec==2024.2.0", "numpy==2.0.0"]


@pytest.mark.parametrize(
    ("constraint", "rules"),
    [
        ("^1.2.3", [">=1.2.3,<2"]),
        ("^0.4.30", [">=0.4.30,<0.5"]),
        ("^0.0.3", [">=0.0.3,<0.0.4"]),
        ("^0.0", [">=0.0,<0.1"]),
        ("~1.2.3", [">=1.2.3,<1.3"]),
        ("~1", [">=1,<2"]),
        ("~=1.2", ["~=1.2"]),
        (">= 1.2 <1.5 || 2.*", [">=1.2,<1.5", "==2.*"]),
        ("*", [""]),
    ],
)
def test_poetrys_constraints(constraint, rules):
    assert choices_in(constraint) == rules


def test_a_poetry_project_declares_its_dependencies(tmp_path):
    lib = make_project(tmp_path / "lib")
    (tmp_path / "pyproject.toml").write_text("""
        [tool.poetry]
        source = [{name = "work", url = "https://host/simple", priority = "explicit"}]
        dev-dependencies.pytest = "*"
        [tool.poetry.dependencies]
        python = "^3.10"
        flax = {version = "^0.8", extras = ["all"]}
        lib = {path = "lib", develop = true}
        ours = {version = "1.0", source = "work"}
    """)
    project = read_project(tmp_path, pytest.fail)
    assert project.requirements == ["flax[all]<0.9,>=0.8", "ours==1.0", "lib"]
    assert (project.groups["dev"], project.local) == (["pytest"], {"lib": lib})
    assert json.loads(project.uv_table)["sources"] == {"ours": [{"index": "work"}]}


def test_a_pyproject_takes_each_package_from_its_source(read, tmp_path):
    lib = make_project(tmp_path / "lib", "dependencies = ['six']")
    listing = read("""
        [project]
        name = "mine"
        requires-python = ">=3.11"
        dependencies = ["lib", "remote", "lost", "jax", "ours"]
        [tool.uv]
        index = [{name = "work", url = "https://host/simple", explicit = true}]
        [tool.uv.sources]
        lib.path = "lib"
        remote = {git = "https://host/all", tag = "v1", subdirectory = "py"}
        lost.workspace = true
        jax = {git = "https://host/jax", marker = "os_name == 'nt'"}
        ours.index = "work"
    """)
    remote = "remote @ git+https://host/all@v1#subdirectory=py"
    assert (here(listing), listing.projects) == ([remote, "jax", "ours", "six"], [lib])
    assert (listing.python, listing.settings["sources"]) == (
        ">=3.11",
        {"ours": [{"index": "work"}]},
    )
    assert listing.left_out[0].startswith("lost ")


def test_a_folder_stands_for_its_most_exact_list(tmp_path):
    files = {
        "pyproject.toml": "[project]\ndependencies = ['jax==0.4.30']",
        "Environment.YAML": "dependencies: [jax=0.4.31]",
        "requirements.txt": "jax==0.4.33",
        "Pipfile.lock": '{"default": {"jax": {"version": "==0.4.34"}}}',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        assert release_of(str(tmp_path), lambda text: None) in text


@pytest.mark.parametrize(
    "fence", ['python title="a b.py"', "py:a.py", "{.python .numbers}", "{python}", "title='a'"]
)
@pytest.mark.parametrize("space", [" ", "\N{NO-BREAK SPACE}"])
def test_code_in_a_report_as_web_pages_give_it(tmp_path, fence, space):
    code = "import jax\nif jax:\n    print(1, 2)\n"
    (path := tmp_path / "report.md").write_text(
        f"```{fence}\n{code.replace(' ', space)}```\n```bash title='a.py'\nimport a\n```", "utf-8"
    )
    assert read_bug_report(path).text == code
