"""Jobs that show a symptom in far less time than the whole program."""
