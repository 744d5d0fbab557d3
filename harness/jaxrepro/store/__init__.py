"""Run records, and the files that keep them."""
