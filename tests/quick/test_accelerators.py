"""What jaxrepro decides for a program on an accelerator. Nothing is installed or run."""

import threading
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.tags import platform_tags
from scripts.bench.simulated import DEADLOCK, TARGET, Ending, bisected, triaged

from jaxrepro.diagnose.cures.workarounds import workarounds_for
from jaxrepro.diagnose.differences.costs import DEVICE_MEMORY, largest_growth
from jaxrepro.diagnose.known_bugs.diagnosis import Scene, diagnose
from jaxrepro.diagnose.locate.packages import change_of_build
from jaxrepro.envs import accelerators, cache
from jaxrepro.envs.environment import Environment
from jaxrepro.envs.projects.pinning import exact_build
from jaxrepro.envs.releases.builds import with_jaxlib
from jaxrepro.envs.releases.spec import find_release, select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.envs.releases.wheels import table_of_builds
from jaxrepro.envs.spec import spec_for
from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.programs.targets import load_script
from jaxrepro.run.applicability import reason_to_skip
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.recording import new_record
from jaxrepro.run.requests import starting_point
from jaxrepro.run.verdict.outcome import Evidence, Raised, Verdict, decide
from jaxrepro.system import cores
from jaxrepro.system.accelerators import cards_visible
from jaxrepro.system.errors import Cancelled
from jaxrepro.system.machine import this_machine

TABLE = load_table()
CUDNN = {"nvidia-cudnn-cu12": "9.1.0.70"}
PLUGIN = {"jax-cuda12-plugin": "0.4.38", "jax-cuda12-pjrt": "0.4.38"}


def release(version):
    return find_release(TABLE, version)


@pytest.fixture
def card(monkeypatch):
    """Gives a function that sets the driver's version."""
    monkeypatch.setitem(this_machine(), "gpus", ["NVIDIA H100"])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return lambda driver: monkeypatch.setattr(accelerators, "nvidia_driver", lambda: driver)


@pytest.fixture
def moved(tmp_path, monkeypatch):
    """Gives the job that takes a program to 0.6.2, and what the user is told."""

    def move(packages=None, files=None, source="import jax", **overrides):
        for name, text in {"train.py": source, ".git/HEAD": "", **(files or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        held = {"jax": "0.4.38", "jaxlib": "0.4.38", **(packages or {})}
        home = Environment(Path("python"), tmp_path, "3.12.1", held, False, ())
        monkeypatch.setattr(
            starting_point, "users_environment", lambda _: home if packages is not None else None
        )
        target, said = load_script(tmp_path / "train.py", "script"), []
        carried = starting_point.carrying(target, Overrides(**overrides), said.append)
        return Job(target, release("0.6.2"), overrides=carried), " ".join(said)

    return move


def project(lines):
    return {"pyproject.toml": f'[project]\nname = "study"\nversion = "1"\n{lines}'}


def header(dependency, more=""):
    return f'# /// script\n# dependencies = ["{dependency}"]\n{more}# ///\nimport jax'


REDUCED = '# [tool.jaxrepro]\n# reduced = "0"\n'
WAYS = {
    "plugin": ("cuda12", {"packages": PLUGIN | CUDNN}),
    "the machine's libraries": ("cuda12-local", {"packages": PLUGIN}),
    "with scipy": ("cuda12", {"packages": PLUGIN | CUDNN, "source": "import jax, scipy"}),
    "with optax": ("cuda12", {"packages": PLUGIN | CUDNN, "source": "import jax, optax"}),
    "a header that names jax": ("cuda12", {"packages": PLUGIN | CUDNN, "source": header("jax")}),
    "older wheel": ("cuda12", {"packages": {"jaxlib": "0.4.20+cuda12.cudnn89"} | CUDNN}),
    "conda": (
        "cuda12",
        {"packages": {}, "files": {"conda-meta/jaxlib-0.4.38-cuda126py312h1_0.json": "{}"}},
    ),
    "project": ("cuda12", {"files": project('dependencies = ["jax[cuda13]"]')}),
    "its extra": ("cuda12", {"files": project('optional-dependencies.gpu = ["jax[cuda]"]')}),
    "requirements": ("cuda12", {"files": {"requirements.txt": "jax[cuda12_pip]==0.4.20"}}),
    "reduced": ("cuda12", {"source": header("jax[cuda12]==0.4.38", REDUCED)}),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_accelerator_goes_along(moved, card, way):
    build, setting = WAYS[way]
    job, said = moved(**setting)
    assert job.accelerator == build
    assert "jax-cuda12-pjrt==0.6.2" in job.environment.requirements
    assert "Each release gets its cuda1" in said


@pytest.mark.parametrize("way", [way for way in WAYS if way != "its extra"])
def test_with_no_device_the_user_is_told_of_the_cpu_build(moved, monkeypatch, way):
    monkeypatch.setitem(this_machine(), "gpus", [])
    job, said = moved(**WAYS[way][1])
    assert not job.accelerator
    assert "this machine has no NVIDIA GPU" in said


@pytest.mark.parametrize("package, build", [("libtpu", "tpu"), ("jax-rocm7-plugin", "rocm")])
def test_other_accelerators_go_along_or_are_refused(moved, monkeypatch, package, build):
    monkeypatch.setattr("jaxrepro.envs.projects.accelerator.has_device", lambda p: p == build)
    job, _ = moved({package: "0.9.1"})
    job = job.on(release("0.9.1"))
    assert any(text.startswith(package) for text in job.environment.requirements)
    assert reason_to_skip(job) is None
    if build == "rocm":
        assert reason_to_skip(job.on(release("0.4.30"))) == "jaxlib 0.4.30 has no rocm build"


def test_a_cpu_jax_beside_torchs_cuda_is_no_gpu_job(moved, card):
    job, said = moved(CUDNN | {"torch": "2.5.1+cu124"})
    assert (job.accelerator, job.cards, job.carried.held) == ("", (), {})
    assert "add --with 'jax[cuda12]'" in said


def test_the_users_nvidia_versions_are_held(moved, card):
    assert "nvidia-cudnn-cu12==9.1.0.70" in moved(PLUGIN | CUDNN)[0].environment.held


def test_asking_for_the_cpu_spares_the_download(moved, card):
    job, said = moved(PLUGIN | CUDNN, env={"JAX_PLATFORMS": "cpu"})
    assert not job.accelerator and "JAX_PLATFORMS is cpu" in said


@pytest.mark.parametrize(
    "asked", ["jax[cuda13]", "jax[cuda12]", "jax[cuda]", "jax[cuda12_pip]", "jax[cuda13-local]"]
)
def test_every_release_has_a_build_that_fits_its_jaxlib(card, asked):
    card("580.1")
    for each in TABLE.releases:
        spec = spec_for(each, [asked])
        compilers = [text for text in spec.requirements if "jax-cuda" in text or "+cuda" in text]
        assert compilers and all(f"=={each.jaxlib}" in text for text in compilers)
        is_13 = "13" in asked and each in select(TABLE, "0.7.2..")
        assert spec.accelerator.startswith("cuda13" if is_13 else "cuda12")
        assert spec.accelerator.endswith("local") == (is_13 and "local" in asked)


@pytest.mark.parametrize(
    "driver, version, build",
    [("570.1", "0.8.2", "cuda12"), ("470.1", "0.4.25", "cuda11"), ("470.1", "0.8.2", None)],
)
def test_the_driver_decides(card, driver, version, build):
    card(driver)
    job = Job(TARGET, release(version), overrides=Overrides(packages=("jax[cuda13]",)))
    if build:
        assert (job.accelerator, reason_to_skip(job)) == (build, None)
    else:
        assert "driver 580 or later" in reason_to_skip(job)
        assert job.environment.name != spec_for(release(version)).name


def test_the_plugin_follows_jaxlib_in_a_mixed_pair():
    mixed = with_jaxlib(release("0.4.31"), release("0.4.30"))
    assert "jax-cuda12-pjrt==0.4.30" in spec_for(mixed, ["jax[cuda12]"]).requirements
    pins = {n: Requirement(f"{n}==0.4.31") for n in ("jax", "jaxlib", *PLUGIN)}
    whole = with_jaxlib(exact_build(pins, "3.12", {}, "mine"), release("0.4.30"))
    assert whole.pins == dict.fromkeys(pins, "0.4.30") | {"jax": "0.4.31"}


def test_a_nightly_gets_its_own_plugin_or_none(tmp_path):
    tag = f"cp312-cp312-{next(platform_tags())}"
    for day, parts in (("0501", ()), ("0502", ("jax_cuda12_plugin", "jax_cuda12_pjrt"))):
        for name in ("jaxlib", *parts):
            (tmp_path / f"{name}-0.6.1.dev2025{day}-{tag}.whl").touch()
    without, whole = table_of_builds(str(tmp_path), TABLE).releases
    overrides = Overrides(packages=("jax[cuda12]",))
    assert "has no cuda12 build" in reason_to_skip(Job(TARGET, without, overrides=overrides))
    plugins = [t for t in spec_for(whole, overrides.packages).requirements if "jax-cuda" in t]
    assert len(plugins) == 2 and all("@ file:" in t and "dev20250502" in t for t in plugins)


def test_a_run_on_another_backend_makes_no_edge():
    def program(run):
        return replace(DEADLOCK, backend="cuda") if run.patch() >= 34 else Ending(backend="cpu")

    for seed in range(5):
        assert not bisected(program, seed, spec="0.4.30..0.4.38").changes
    case = triaged(program, good="0.4.30", bad="0.4.38")
    assert case.finding.summary().startswith("There is no verdict")
    on_one = bisected(lambda run: replace(program(run), backend="cuda"), spec="0.4.30..0.4.38")
    assert [change.after.version for change in on_one.changes] == ["0.4.34"]


def run_on(backend, outcome=Outcome.PASS, kind=None, **facts):
    record = new_record(Job(TARGET, release("0.8.2")), Verdict(outcome, kind), Scrubber())
    return record | {"backend": backend, "wall_s": 1, "peak_rss_mb": 300} | facts


@pytest.mark.parametrize(
    "message, has_accelerator, kind",
    [
        (
            "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes.",
            True,
            "device_memory",
        ),
        ("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes.", False, "JaxRuntimeError"),
        (
            "RESOURCE_EXHAUSTED: Shared memory size limit exceeded: allocated 9",
            True,
            "JaxRuntimeError",
        ),
    ],
)
def test_running_out_of_device_memory_has_a_name(message, has_accelerator, kind):
    raised = Raised("JaxRuntimeError", message, False, {"frames": []})
    assert decide(Evidence(1, raised=raised, has_accelerator=has_accelerator)).kind == kind


def test_cures_go_by_the_backend_of_the_run():
    on_gpu, on_cpu = (
        [w.name for w in workarounds_for(run_on(b), ["output"])] for b in ("cuda", "cpu")
    )
    own = {"full_precision_products", "gpu_deterministic_ops"}
    assert own <= set(on_gpu[:4]) and not own & set(on_cpu)


def test_device_memory_is_a_cost():
    small, large = ([run_on("cuda", devices={"peak_mb": mb})] * 3 for mb in (900, 2000))
    assert largest_growth(small, large).part == DEVICE_MEMORY
    assert largest_growth(small, small) is None


@pytest.mark.parametrize(
    "other_thread, pattern", [("ncclProxyProgress", "collective"), ("poll", "computing")]
)
def test_a_spinning_wait_for_a_gpu_is_diagnosed(other_thread, pattern):
    native = [
        {"process": 0, "main": is_main, "python": is_main, "frames": [frame]}
        for frame, is_main in (("cuStreamSynchronize", True), (other_thread, False))
    ]
    run = run_on("cuda", Outcome.HANG, Kind.BUSY, native=native, main_thread="running")
    assert diagnose(Scene.of(run)).pattern == pattern


@pytest.mark.parametrize(
    "first, second, must_wait",
    [
        (None, "0", True),
        ("0", None, True),
        ("0,1", "1", True),
        ("GPU-8f", "1", True),
        ("0", "1", False),
        ("", None, False),
    ],
)
def test_runs_that_share_a_card_take_turns(card, monkeypatch, tmp_path, first, second, must_wait):
    monkeypatch.setenv("JAXREPRO_CACHE", str(tmp_path))
    ours, theirs = (
        cards_visible("cuda", {} if listed is None else {"CUDA_VISIBLE_DEVICES": listed})
        for listed in (first, second)
    )
    (impatient := threading.Event()).set()
    with cores.claim_cards(ours, threading.Event()):
        try:
            with cores.claim_cards(theirs, impatient):
                waited = False
        except Cancelled:
            waited = True
    assert waited == must_wait


@pytest.mark.parametrize("in_use, calls", [(5, [["jaxlib"]]), (50, [["jaxlib"], []])])
def test_nvidias_downloads_outlast_an_eviction_if_there_is_room(monkeypatch, in_use, calls):
    cleaned = []
    monkeypatch.setattr(cache, "try_uv", lambda *words, **_: cleaned.append(list(words[2:])))
    monkeypatch.setattr(cache, "cached_packages", lambda: {*CUDNN.items(), ("jaxlib", "0.6.2")})
    monkeypatch.setattr(cache, "disk_use", lambda: in_use)
    cache._free_downloads({"jaxlib", *CUDNN}, limit=10)
    assert cleaned == calls


def test_only_an_older_wheel_is_looked_for_in_the_archive(card, monkeypatch):
    monkeypatch.setenv("JAXREPRO_CUDA_ARCHIVE", "http://127.0.0.1:1/")
    old, new = (spec_for(release(v), ["jax[cuda12]"]).requirements for v in ("0.4.22", "0.4.23"))
    assert accelerators.archive_settings(old) == {"find-links": ["http://127.0.0.1:1/"]}
    assert accelerators.archive_settings(new) == {}


def test_an_edge_says_when_the_build_changes_there_too():
    job = Job(TARGET, None, overrides=Overrides(packages=("jax[cuda13]",)))
    jobs = [job.on(each) for each in select(TABLE, "0.7.0..0.7.2")]
    assert change_of_build(*jobs[:2]) == []
    assert "cuda12 build gives way to cuda13" in change_of_build(*jobs[1:])[0]
