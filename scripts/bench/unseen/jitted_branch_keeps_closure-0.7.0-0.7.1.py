"""List the outputs and storage of each map tile's altitude sensor before a flight simulation."""

import gc

import jax
import jax.numpy as jnp
import numpy as np

TILES = {f"N4{row}E00{column}": 4200 + 100 * row for row in range(5) for column in (6, 7)}


def load_terrain(side):
    slope = np.linspace(0, 900, side, dtype=np.float32)
    return jnp.asarray(np.add.outer(slope, slope[::-1]))


def make_altimeter(side):
    terrain = load_terrain(side)

    @jax.jit
    def over_land(cell, height):
        return height - terrain[cell[0], cell[1]]

    def over_sea(cell, height):
        return height

    @jax.jit
    def clearance(cell, height):
        inside = jnp.all((cell >= 0) & (cell < side))
        return jax.lax.cond(inside, over_land, over_sea, cell, height)

    return clearance


def describe(side):
    reading = jax.eval_shape(make_altimeter(side), np.zeros(2, np.int32), np.zeros(4, np.float32))
    return f"{reading.dtype}{list(reading.shape)}, {4 * side**2 / 2**20:.0f} MiB of terrain"


def main():
    for done, (name, side) in enumerate(TILES.items(), 1):
        print(f"[{done:2}/{len(TILES)}] {name}: {describe(side)}", flush=True)
        gc.collect()


if __name__ == "__main__":
    main()
