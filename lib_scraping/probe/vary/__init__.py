"""Finds the samples of one entry. Start reading at `explore`.

`reading` makes the catalog's call changeable, `changes` proposes variants of it, `runs` tells what
each one reaches, `kinds` tells what kinds of input it has, and `choose` keeps a few that have all.
"""
