"""Simulate a register of classical bits under a few gates, and estimate how often it is reset."""

import argparse
import logging
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

log = logging.getLogger("circuit")


@dataclass
class Settings:
    bits: int = 5
    shots: int = 64
    depth: int = 6
    flip_chance: float = 0.1
    settle_steps: int = 4


def flip(register, where):
    return register.at[where].set(1 - register[where])


def controlled_flip(register, control, where):
    return lax.cond(register[control] == 1, flip, lambda r, _: r, register, where)


def add_noise(key, register, chance):
    flips = jax.random.bernoulli(key, chance, register.shape)
    return jnp.where(flips, 1 - register, register)


def random_circuit(rng, settings):
    gates = []
    for _ in range(settings.depth):
        control, where = rng.choice(settings.bits, 2, replace=False)
        gates.append((int(control), int(where)))
    return gates


def run_shot(key, gates, settings):
    register = flip(jnp.zeros(settings.bits, jnp.int32), 0)
    for control, where in gates:
        key, noise_key = jax.random.split(key)
        register = controlled_flip(register, control, where)
        register = add_noise(noise_key, register, settings.flip_chance)
    return register


def histogram(registers):
    weights = 2 ** np.arange(registers.shape[1])
    values, counts = np.unique(np.asarray(registers) @ weights, return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def entropy(counts):
    shares = np.array(list(counts.values())) / sum(counts.values())
    return float(-(shares * np.log2(shares)).sum())


def make_reset(settings):
    def settle(_, clock):
        return clock

    def pulse(register):
        lax.fori_loop(0, settings.settle_steps, settle, 0)
        return jnp.zeros_like(register)

    def reset():
        ground = jnp.array([0] * settings.bits)
        return lax.while_loop(lambda register: (register != ground).any(), pulse, ground)

    return jax.jit(reset)


def report(name, counts):
    log.info("%s: %d states, entropy %.2f", name, len(counts), entropy(counts))
    for state, count in sorted(counts.items(), key=lambda item: -item[1])[:3]:
        print(f"{name} state {state:05b}: {count}")


def correlations(registers):
    spins = 2.0 * np.asarray(registers) - 1
    return spins.T @ spins / len(spins)


def closest_pair(table):
    apart = np.abs(table) - 2 * np.eye(len(table))
    first, second = np.unravel_index(apart.argmax(), apart.shape)
    return int(first), int(second)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shots", type=int, default=64)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    settings = Settings(shots=args.shots)
    gates = random_circuit(np.random.default_rng(args.seed), settings)
    keys = jax.random.split(jax.random.PRNGKey(args.seed), settings.shots)
    registers = jax.jit(jax.vmap(lambda key: run_shot(key, gates, settings)))(keys)
    report("noisy", histogram(registers))
    first, second = closest_pair(correlations(registers))
    print(f"bits {first} and {second} move together most")
    ground = make_reset(settings)()
    matches = (registers == ground).all(axis=1).mean()
    print(f"in the ground state: {float(matches):.3f}")


if __name__ == "__main__":
    main()
