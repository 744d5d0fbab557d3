"""Compare the stopping distances of a few vehicles over a range of speeds."""

import logging
import weakref

import jax
import jax.numpy as jnp

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("brakes")

_compiled = weakref.WeakKeyDictionary()


class Vehicle:
    def __init__(self, name, grip, reaction):
        self.name, self.grip, self.reaction = name, grip, reaction

    def stopping_distance(self, speeds):
        return speeds * self.reaction + speeds**2 / (2 * 9.81 * self.grip)


def evaluate(vehicle, speeds):
    if vehicle not in _compiled:
        log.info("compiling for the %s", vehicle.name)

        def distances(model, kmh):
            return model.stopping_distance(kmh / 3.6)

        _compiled[vehicle] = jax.jit(distances, static_argnames="model")
    return _compiled[vehicle](vehicle, speeds)


def main():
    speeds = jnp.arange(30.0, 131.0, 20.0)
    for spec in [("hatchback", 0.8, 1.0), ("coach", 0.55, 1.3), ("lorry", 0.45, 1.4)]:
        metres = evaluate(Vehicle(*spec), speeds)
        print(f"{spec[0]:10}", " ".join(f"{m:6.1f}" for m in metres.tolist()), flush=True)


if __name__ == "__main__":
    main()
