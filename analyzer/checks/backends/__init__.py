"""`everycall check`: holds backends against eager runs. Start reading at `run`."""
