"""`everycall ops`: the operators that calls run, and which to implement first."""
