"""What a script states about releases: check it again, or measure it for the first time."""
