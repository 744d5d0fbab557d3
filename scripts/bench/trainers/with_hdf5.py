"""Runs a heat equation on from its last frame, in a large HDF5 file behind the link `data`."""

import h5py
import jax
import jax.numpy as jnp

diffuse = jax.jit(lambda u: u + 0.2 * (jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) - 2 * u))

with h5py.File("data/frames.h5", "a") as file:
    if "frames" not in file:
        first = jnp.eye(2048)[None]
        file.create_dataset("frames", data=first, maxshape=(None, 2048, 2048))
    frames = file["frames"]
    for _ in range(2):
        frames.resize(len(frames) + 1, axis=0)
        frames[-1] = diffuse(frames[-2])
        file.flush()
        print("saved", len(frames), flush=True)
with h5py.File("data/frames.h5") as file:
    print("RESULT", len(file["frames"]), file["frames"][-1, 0, 0])
