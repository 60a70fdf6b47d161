"""A static site of a results folder, made without running any library.

`results` reads the folder, and `staleness` says which results are out of date. `content` turns
them into what the page shows, `site` makes the files, and `folder` puts them in place.
"""
