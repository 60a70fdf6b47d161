"""The parts of the checks that run in the library's interpreter (Python 3.10 or later)."""
