"""`everycall audit`: holds each call against itself, with no backend. Start reading at `run`."""
