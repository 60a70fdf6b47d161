"""What a call is. Standard library only, so that the tool and its probes both import it."""
