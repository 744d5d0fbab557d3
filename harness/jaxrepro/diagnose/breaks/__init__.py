"""Find every break between two sides, and the newest versions in which the program works."""
