"""Find the pitch of each note in a recording that arrives through a capture buffer."""

import mmap

import jax
import jax.numpy as jnp
import numpy as np

RATE, BLOCK = 16_000, 8000
MELODY = [262, 294, 330, 350, 392, 440, 494, 524]


def capture():
    block = np.frombuffer(mmap.mmap(-1, 4 * BLOCK), np.float32)
    seconds = np.arange(BLOCK) / RATE
    for frequency in MELODY:
        block[:] = np.sin(2 * np.pi * frequency * seconds)
        yield block


def keep(block):
    try:
        return jax.device_put(block, jax.devices()[0], may_alias=False).block_until_ready()
    except TypeError:  # the lab machine's JAX has no may_alias
        return jax.device_put(block.copy())


@jax.jit
def pitch(block):
    spectrum = jnp.abs(jnp.fft.rfft(block * jnp.hanning(BLOCK)))
    return spectrum.argmax() * RATE / BLOCK


def main():
    recording = []
    for block in capture():
        recording.append(keep(block))
        print(f"captured {len(recording)}/{len(MELODY)}", flush=True)
    print("pitches:", ", ".join(f"{pitch(block):.0f} Hz" for block in recording))


if __name__ == "__main__":
    main()
