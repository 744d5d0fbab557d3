"""Turn a failing program into a short script that shows the same bug."""
