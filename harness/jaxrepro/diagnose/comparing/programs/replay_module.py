"""Compile and run one saved module. The argument is a JSON file that says which, and on what."""

import contextlib
import json
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax._src import compiler
from jax._src.interpreters import mlir
from jax._src.lib import xla_client

SECONDS_OF_RUNS, MAX_RUNS = 0.5, 200
OLD_ENOUGH = "0.9.0"  # the StableHLO that every release reads


@contextlib.contextmanager
def peak_of(phase: str) -> Iterator[None]:
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield
    print(
        f"METRIC {phase}_mb={(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024}"
    )


def readable(module: Path) -> str:
    """Give the module's text, or else the portable form that its own release made of it."""
    convert = xla_client._xla.mlir
    with mlir.make_ir_context() as context:
        try:
            mlir.ir.Module.parse(text := module.read_text(), context)
        except Exception:
            return str(
                convert.deserialize_portable_artifact(module.with_suffix(".vhlo").read_bytes())
            )
        if not module.with_suffix(".vhlo").exists():
            with contextlib.suppress(Exception):
                module.with_suffix(".vhlo").write_bytes(
                    convert.serialize_portable_artifact(text, OLD_ENOUGH)
                )
        return text


def compiled(text: str) -> Any:
    device = jax.devices()[0]
    options = compiler.get_compile_options(num_replicas=1, num_partitions=1)
    if hasattr(device.client, "compile_and_load"):
        return device.client.compile_and_load(text, xla_client.DeviceList((device,)), options)
    return device.client.compile(text, options)


def loaded(folder: Path, saved: Any) -> Any:
    """Load a saved input. A large array was only sampled, and is filled with that sample."""
    numbers = np.resize(np.fromfile(folder / saved["file"], saved["stored"]), saved["shape"])
    return jax.device_put(numbers.astype(jax.numpy.dtype(saved["dtype"])))


def main(task: Any) -> None:
    jax.config.update("jax_enable_x64", True)
    text = readable(module := Path(task["module"]))
    if "lapack" in text or "blas" in text:
        from jaxlib.cpu import _lapack

        _lapack.initialize()  # lowering would have done so
    jax.jit(lambda x: x + 1)(1.0)  # so that starting the compiler is not timed
    with peak_of("compile"):
        began = time.perf_counter()
        executable = compiled(text)
        print(f"METRIC compile_s={time.perf_counter() - began}")
    if task["inputs"] is None:
        return
    times: list[float] = []
    with peak_of("run"):
        while sum(times) < SECONDS_OF_RUNS and len(times) < (MAX_RUNS if task["is_timed"] else 1):
            inputs = jax.block_until_ready([loaded(module.parent, each) for each in task["inputs"]])
            began = time.perf_counter()
            results = executable.execute_sharded(inputs).disassemble_into_single_device_arrays()
            jax.block_until_ready(results)
            times.append(time.perf_counter() - began)
    print(f"METRIC run_s={min(times)}")
    if "results" not in task:
        return
    arrays = (np.asarray(shards[0]) for shards in results)
    np.savez(
        task["results"], *(a if a.dtype.isbuiltin == 1 else a.astype("float32") for a in arrays)
    )


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
