"""The page in `static/`, and what it is sent."""
