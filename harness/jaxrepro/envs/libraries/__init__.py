"""Libraries that are built on jax: their data files, their sources, and the versions that fit."""
