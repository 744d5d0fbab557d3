"""Programs of ours that run in the environment under test, where jax is."""
