"""Makes further calls that aim at an edit, out of those that work. Start reading at `rounds`."""
