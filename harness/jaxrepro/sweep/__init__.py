"""Many jobs: planning them, running them side by side, judging the results."""
