"""What differs between two runs: which sub-graphs (`runs`), and which of their `nodes`."""
