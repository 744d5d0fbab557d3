"""Run two sides in the ways that show how they differ."""
