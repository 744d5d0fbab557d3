"""What can be run: reproducers, scripts and commands, and the facts that they state."""
