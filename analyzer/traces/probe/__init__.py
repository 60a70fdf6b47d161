"""Runs inside the profiled library's interpreter."""
