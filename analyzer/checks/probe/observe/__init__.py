"""What a run leaves, and whether two runs agree. Every command that compares uses this.

`parts` takes a value apart, `leaves` reads each part, `comparison` finds where leaves differ,
`observation` holds all the leaves of a run, and an `oracle` gives the verdict on two runs.

These modules import only the standard library and each other, and NumPy where there is one, so
that `copies` can put them into exported tests and reproducers.
"""
