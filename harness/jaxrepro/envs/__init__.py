"""Where a program runs: jax's releases, the environments built for them, and the user's own."""
