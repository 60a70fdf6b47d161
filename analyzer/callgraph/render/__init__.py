"""A graph as text, files and a page."""
