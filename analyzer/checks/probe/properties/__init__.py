"""The probe's side of `audit`: what a call should satisfy by itself. Start reading at `base`.

A property writes pairs of runs of a `subject` as code. That code is what runs, and what a failure's
`script` holds. `lines` finds the library's line that is to blame, and `tasks` lists the properties.
"""
