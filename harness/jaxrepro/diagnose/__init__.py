"""What went wrong, where, since when, and what cures it."""
