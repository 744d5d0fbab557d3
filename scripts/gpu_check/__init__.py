"""`make gpu-check`, and the two programs that it runs."""
