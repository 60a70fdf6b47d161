"""Static call graphs of libraries and scripts, made without running the code that is read."""
