"""`check --programs`. Start reading at `run`."""
