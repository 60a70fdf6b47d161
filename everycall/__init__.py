"""A verified, runnable call for every API of a Python ML library."""
