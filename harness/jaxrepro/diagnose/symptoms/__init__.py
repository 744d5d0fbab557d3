"""The kinds of symptom, one in each file. find.py lists those that are looked for."""
