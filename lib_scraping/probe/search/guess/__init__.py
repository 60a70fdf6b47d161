"""First guesses for a parameter. Start reading at `values`."""
