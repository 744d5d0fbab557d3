"""Try workarounds, and offer those that end the symptom and keep the results."""
