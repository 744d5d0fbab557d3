"""Which jax releases exist, and how a user names them."""
