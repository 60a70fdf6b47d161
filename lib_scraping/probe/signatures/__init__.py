"""Finds the parameters of a callable."""
