"""The interpreters and packages that jobs run in."""
