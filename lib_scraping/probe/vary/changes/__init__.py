"""What to try, by subject. The functions look at a variant that works, and yield `Change`s."""
