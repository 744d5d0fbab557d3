"""Move laser scans from the scanner's frame into site coordinates, and print their extents."""

import logging

import jax
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("survey")

POINTS = 2_500_000
SITE_ORIGIN = np.array([420.0, -75.0, 12.0], np.float32)
HEADINGS = [10, 55, 140]


def rotation(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)


@jax.jit
def to_site(points, turn, drift):
    return points @ turn + drift + SITE_ORIGIN


def read_scan(rng):
    points = (rng.random((POINTS, 3), np.float32) - 0.5) * np.float32([60, 25, 8])
    return points, 0.02 * rng.random((POINTS, 3), np.float32)


def main():
    rng = np.random.default_rng(8)
    for scan, heading in enumerate(HEADINGS):
        log.info("scan %d, heading %d", scan, heading)
        points, drift = read_scan(rng)
        placed = np.asarray(to_site(points, rotation(heading), drift))
        for axis, values in zip(["east", "north", "up"], placed.T, strict=True):
            print(f"scan {scan} {axis:5} {values.min():7.1f} to {values.max():7.1f} m")


if __name__ == "__main__":
    main()
