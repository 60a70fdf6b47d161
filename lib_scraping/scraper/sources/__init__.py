"""Where calls come from. To add a source, write a `base.Source` and list it in `run`."""
