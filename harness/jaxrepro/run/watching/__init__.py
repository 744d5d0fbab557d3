"""Watch a running job from outside, and prove that it is deadlocked."""
