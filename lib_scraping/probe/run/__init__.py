"""Runs a call as its readers would, and notices what it does to the process."""
