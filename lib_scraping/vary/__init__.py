"""From a catalog to its samples. Start reading at `run.vary`; the probe's side is `probe.vary`."""
