"""Run the jobs that are handed in, side by side on this machine."""
