"""Finds out what a library holds. Start reading at `listing`."""
