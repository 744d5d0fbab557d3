"""The single tests of a pytest command: choosing them, and what became of each."""
