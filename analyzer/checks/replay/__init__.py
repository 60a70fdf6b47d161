"""What every task over a catalog's calls shares. Start reading at `session`."""
