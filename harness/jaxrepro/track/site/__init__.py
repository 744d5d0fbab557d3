"""The static site. Python decides what each view says, and the files in page/ draw it."""
