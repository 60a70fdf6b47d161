"""What to try next, by subject. Each function takes a variant that works, and yields `Change`s."""
