"""Solve a resistor network for each single broken wire, and list the faults that isolate a node."""

import jax
import jax.numpy as jnp
import numpy as np

# Node 0 is ground.
WIRES = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4)]
SIEMENS = jnp.array([1.0, 2.0, 1.0, 4.0, 2.0])
AMPS = jnp.array([0.0, 0.5, 0.0, 1.0])

incidence = np.zeros((len(WIRES), 5), np.float32)
for wire, (a, b) in enumerate(WIRES):
    incidence[wire, [a, b]] = 1, -1
incidence = incidence[:, 1:]


@jax.jit
def voltages(intact):
    conductance = jnp.einsum("wi,fw,wj->fij", incidence, intact * SIEMENS, incidence)
    currents = jnp.broadcast_to(AMPS, conductance.shape[:2])
    return jnp.linalg.solve(conductance, currents[..., None])[..., 0]


def main():
    results = np.asarray(voltages(1 - jnp.eye(len(WIRES))))
    critical = 0
    for wire, volts in zip(WIRES, results, strict=False):
        if np.isfinite(volts).all():
            print(f"wire {wire} broken: {volts.round(2)} V")
        else:
            critical += 1
            print(f"wire {wire} broken: part of the network floats")
    print("critical wires:", critical)


if __name__ == "__main__":
    main()
