"""Tell jax from XLA, by compiling each side's module with the other side's jaxlib."""
