"""A static site of a results folder, made without running any library.

`results` reads the folder, and `staleness` says which results are out of date. `verdicts` joins
the checks with the findings, `content` turns it all into what the page shows,
`site` makes the files, and `folder` puts them in place.
"""
