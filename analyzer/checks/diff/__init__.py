"""`everycall diff`: what changed between two releases. Start reading at `run`."""
