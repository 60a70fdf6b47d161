"""Speed and coverage runs. Each is a script: `python -m benchmarks.NAME --help`."""
