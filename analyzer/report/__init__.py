"""A static site of a results folder, made without running any library.

`results` reads the folder, `content` turns that into what the page shows, and `site` writes it.
"""
