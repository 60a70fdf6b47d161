"""What the built-ins and the standard library do with the functions and objects given to them."""
