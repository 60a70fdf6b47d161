"""What each operation of Python means for sets of values."""
