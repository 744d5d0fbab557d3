"""Say in words what a failure is, and which bug of the corpus a symptom is like."""
