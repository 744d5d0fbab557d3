"""Run JAX reproducers, or any script, across jax releases and configurations."""
