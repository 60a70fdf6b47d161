"""The probe's side of `check`. Start reading at `tasks`.

A `trial` runs the `script` of one call, in `groups` and `batches`. The `oracle` compares the two
runs, `excuses` tells which differences are no bugs, and `fallback` whether the backend ran at all.
"""
