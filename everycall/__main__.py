"""Lets `python -m everycall` stand for the `everycall` command."""

from everycall.cli import main

main()
