"""What was found, as JSON, as text and as a page, and the folder kept loaded for that page."""
