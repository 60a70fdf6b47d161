"""Findings as data and as files: one for each cause, with its script and its bug report."""
