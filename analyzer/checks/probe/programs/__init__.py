"""The probe's side of `check --programs`. Start reading at `tasks`.

`operations` are read from samples. `compose` joins them in a `draft`, which runs each step as it
is added. `features` tell what is new in a program, and `noise` whether rounding decides its result.
"""
