"""Puts a catalog to work: replays its calls under backends, recorders and other releases.

`session` is how every such task runs, `model` is what the tasks find, and `stored` keeps that in
the library's result folder.
"""
