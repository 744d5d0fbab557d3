"""The files that keep run records."""
