"""What a change of jax does to a test suite: which tests change, since when, and why."""
