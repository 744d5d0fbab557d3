"""Other processors, control groups and GPUs, shown to the real command through private mounts."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import HERE, HISTORY, in_namespace, with_metadata
from jaxrepro.system.processor import EXTENSIONS, parse_cpuinfo

AVX2 = "sse4_2 avx fma avx2"
NEEDS_AVX512 = with_metadata(
    'processor = ["avx512"]\nexpect = [{ jax = "0.4.38", outcome = "fail" }]', ""
)


def on_processor(jaxrepro, family, flags):
    file = jaxrepro.folder / f"cpuinfo-{family}"
    fields = {"vendor_id": "AuthenticAMD", "cpu family": family, "model": 1}
    fields |= {"model name": "AMD EPYC", "flags": flags}
    file.write_text("".join(f"{name}\t: {value}\n" for name, value in fields.items()))
    jaxrepro.env.pop("JAXREPRO_MAX_ISA", None)
    return {"prefix": in_namespace(f"mount --bind {file} /proc/cpuinfo")}


def test_unlike_processors_of_one_name_are_different_machines(jaxrepro):
    older, newer = on_processor(jaxrepro, 25, AVX2), on_processor(jaxrepro, 26, f"{AVX2} avx512f")
    lowered = newer | {"env": {"JAXREPRO_MAX_ISA": "avx2"}}
    source = "import os; print(os.getenv('ONEDNN_MAX_CPU_ISA'))"
    records = [jaxrepro.run(source, **options) for options in (older, newer, lowered, older)]
    machines = [record["machine"] for record in records]
    assert len({machine["id"] for machine in machines}) == 3
    assert (machines[1]["family"], machines[1]["model"]) == ("26", "1")
    assert [machine["vector_extensions"][-1] for machine in machines[:3]] == [
        "avx2",
        "avx512",
        "avx2",
    ]
    assert [record["output"] for record in records[1:3]] == ["None\n", "AVX2\n"]
    wrong = jaxrepro("run", "script.py", *HERE, env={"JAXREPRO_MAX_ISA": "fast"}, status=2)
    assert "Choose from" in wrong.stderr


def test_a_pass_without_the_processor_is_no_surprise_and_no_stale_claim(jaxrepro):
    script = jaxrepro.script(NEEDS_AVX512)
    lacking, able = on_processor(jaxrepro, 25, AVX2), on_processor(jaxrepro, 26, f"{AVX2} avx512f")
    table = jaxrepro("run", script, "--jax", "0.4.38", status=0, **lacking).stdout
    assert "pass*" in table
    assert "needs a processor with avx512" in table
    assert jaxrepro("verify", script, "--json", status=0, **lacking).lines[0]["state"] == "untested"
    assert "!PASS" in jaxrepro("run", script, "--jax", "0.4.38", status=1, **able).stdout
    assert jaxrepro("verify", script, "--json", status=1, **able).lines[0]["state"] == "stale"
    by_flag = ("--env", "XLA_FLAGS=--xla_cpu_max_isa=AVX2")
    jaxrepro("verify", script, *by_flag, status=0, **able)


def test_a_pass_without_the_processor_is_no_fix(jaxrepro):
    (failure,) = jaxrepro(
        "show", "poisson_negative_count", "--jax", "0.12.1", "--json", "--results", HISTORY
    ).lines
    lacking = failure["machine"] | {"id": "mlacking", "vector_extensions": ["avx2"]}
    passed = failure | {"outcome": "pass", "signature": None}
    jaxrepro.store(
        [
            failure,
            passed | {"id": "a", "jax": "0.12.0"},
            passed | {"id": "b", "jax": "0.12.0", "machine": lacking},
            passed | {"id": "c", "machine": lacking},
        ]
    )
    found = jaxrepro("compare", "0.12.0", "0.12.1", "--machine", "mlacking", "--json").lines
    assert [change["change"] for change in found] == ["comes"]


@given(st.text())
def test_any_cpuinfo_gives_a_processor(text):
    assert set(parse_cpuinfo(text).extensions) <= set(EXTENSIONS)


def test_an_arm_processor():
    found = parse_cpuinfo("Features\t: fp asimd sve\nCPU architecture: 8\nCPU part\t: 0xd40\n")
    assert (found.family, found.model, found.extensions) == ("8", "0xd40", ["neon", "sve"])


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/memory.max": 2**31}),
        (
            "4:cpu,cpuacct:/docker/x\n3:memory:/docker/x",
            {
                "cpu/cpu.cfs_quota_us": 50000,
                "cpu/cpu.cfs_period_us": 100000,
                "cpu/docker/cpu.cfs_quota_us": -1,
                "cpu/docker/cpu.cfs_period_us": 100000,
                "memory/memory.limit_in_bytes": 2**31,
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_limits_of_a_control_group(jaxrepro, groups, files):
    for name, value in files.items():
        jaxrepro.script(f"{value}\n", f"cgroup/{name}")
    jaxrepro.script(groups, "groups")
    mounts = f"mount --bind {jaxrepro.folder}/cgroup /sys/fs/cgroup"
    mounts += f" && mount --bind {jaxrepro.folder}/groups /proc/$$/cgroup"
    machine = jaxrepro.run("", prefix=in_namespace(mounts))["machine"]
    assert (machine["cores"], machine["memory_gb"]) == (1, 2)


def test_jobs_that_may_use_the_gpu_take_turns(jaxrepro):
    """The machine looks like WSL with an NVIDIA card, and the interpreter like a CUDA build."""
    null = jaxrepro.folder / "null"
    null.touch()
    jaxrepro.script("", "over/wsl/lib/libcuda.so.1")
    prefix = in_namespace(
        f"mount --bind /dev/null {null} && mount -t tmpfs none /dev && touch /dev/dxg /dev/null"
        f" && mount --bind {null} /dev/null"
        f" && mount -t overlay none -o lowerdir={jaxrepro.folder}/over:/usr/lib /usr/lib"
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", jaxrepro.folder / "gpu"])
    (packages,) = jaxrepro.folder.glob("gpu/lib/*/site-packages")
    jaxrepro.script("Name: jax-cuda12-plugin\nVersion: 1", f"{packages}/p-1.dist-info/METADATA")
    script = jaxrepro.script("import os, time; os.mkdir('card'); time.sleep(1); os.rmdir('card')")
    flags = ("run", script, "--python", "gpu", "--repeat", 2, "--jobs", 2, "--in-place")
    for command in [jaxrepro.start(*flags, prefix=prefix) for _ in range(2)]:
        command.communicate()
    assert [(r["outcome"], r["machine"]["gpus"]) for r in jaxrepro.stored()] == [
        ("pass", ["NVIDIA GPU"])
    ] * 4
    jaxrepro(*flags, "--env", "JAX_PLATFORMS=cpu", prefix=prefix, status=1)
