"""Turns a call that merely runs into one that shows what its callable does.

`inputs` reads a working call, `changes` proposes better arguments, and `improve` keeps those
that hold.
"""
