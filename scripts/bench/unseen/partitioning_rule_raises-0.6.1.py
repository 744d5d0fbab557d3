"""Compute per-channel power spectra across devices, with the first layout that the FFT accepts."""

import logging
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import Mesh, NamedSharding, PartitionSpec

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("spectra")


def local_power(traces):
    return jnp.abs(jnp.fft.fft(traces, axis=-1)) ** 2


def channel_layout(mesh, arg_shapes, result_shape):
    spec = (*tuple(arg_shapes[0].sharding.spec), None, None)
    if spec[1] is not None:
        raise NotImplementedError("the time axis cannot be split")
    return NamedSharding(mesh, PartitionSpec(spec[0], None))


def lower(mesh, arg_shapes, result_shape):
    layout = channel_layout(mesh, arg_shapes, result_shape)
    return mesh, local_power, layout, (layout,)


power = custom_partitioning(local_power)
power.def_partition(
    partition=lower, infer_sharding_from_operands=channel_layout, sharding_rule="c t -> c t"
)

mesh = Mesh(np.array(jax.devices()), ("d",))
clock = np.arange(256) / 256
traces = np.sin(2 * np.pi * np.outer(np.arange(3, 11), clock)).astype(np.float32)
for spec in (PartitionSpec(None, "d"), PartitionSpec("d", None)):
    log.info("trying %s", spec)
    try:
        spectra = jax.jit(power)(jax.device_put(traces, NamedSharding(mesh, spec)))
    except Exception as error:
        log.warning("layout refused (%s)", type(error).__name__)
        continue
    print("dominant bins:", np.asarray(spectra)[:, :128].argmax(-1))
    break
