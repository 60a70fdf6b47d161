"""Runs example code, and writes down the calls that it makes into the library. See `runs.watch`."""
