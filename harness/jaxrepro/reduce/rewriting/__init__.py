"""Change the text of a Python program. Nothing here runs it."""
