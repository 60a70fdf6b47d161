"""Turns a call that merely runs into one that shows what its callable does.

`changes` proposes better arguments, and `improve` keeps those under which the call still works.
"""
