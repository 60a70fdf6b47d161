"""From a module's text to the small language of `ir`."""
