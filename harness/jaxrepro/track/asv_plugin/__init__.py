"""Makes stock asv treat jax releases as commits, and the store as its history. See docs/asv.md."""
