"""Starts that come from the calls of other callables.

`relatives` finds those by their names, and `order` finds the methods that come before another:
`fit` before `transform`. `histories` and `borrowing` turn their calls into starts. `callers`
watches the library call the target.
"""
