"""What runs: reproducers, timing scripts and the user's programs, and what each states."""
