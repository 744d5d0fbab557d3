"""Precompile a ridge regression once, and have a worker process fit each store's sales with it."""

import logging
import os
import pickle
import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
WEEKS, DRIVERS = 104, 7


def ridge(x, y):
    return jnp.linalg.solve(x.T @ x + 0.1 * jnp.eye(DRIVERS), x.T @ y)


def precompile(path):
    x = jax.ShapeDtypeStruct((WEEKS, DRIVERS), jnp.float32)
    y = jax.ShapeDtypeStruct((WEEKS,), jnp.float32)
    path.write_bytes(pickle.dumps(serialize(jax.jit(ridge).lower(x, y).compile())))
    logging.info("wrote %d bytes", path.stat().st_size)


def work(path):
    fit = deserialize_and_load(*pickle.loads(path.read_bytes()))
    path.unlink()
    logging.info("model loaded")
    rng = np.random.default_rng(4)
    for store in ("Leeds", "York", "Hull"):
        x = rng.normal(size=(WEEKS, DRIVERS)).astype(np.float32)
        y = (x @ np.arange(DRIVERS) + rng.normal(size=WEEKS)).astype(np.float32)
        print(store, np.asarray(fit(x, y)).round(2))


if sys.argv[1:2] == ["worker"]:
    work(Path(sys.argv[2]))
else:
    handle, artefact = tempfile.mkstemp(suffix=".ridge")
    os.close(handle)
    precompile(Path(artefact))
    os.execl(sys.executable, sys.executable, __file__, "worker", artefact)
