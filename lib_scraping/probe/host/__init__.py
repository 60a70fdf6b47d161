"""The processes of a probe, and how the tool talks to them. Start reading at `boot`."""
