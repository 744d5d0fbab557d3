"""What a user has: a project, lock files and an environment, and what a program needs of them."""
