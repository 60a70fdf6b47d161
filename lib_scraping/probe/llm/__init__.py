"""What a language model is told: `describe` a callable, and `rehearse` the answer."""
