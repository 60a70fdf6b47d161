"""What a call is. Standard library only, so that the tool and its probes both import it.

`model` holds a call and prints it, `parse` reads one, `execute` runs one, and `identity` names
one. The printed text is how a call is stored and sent.
"""
