"""What a call is. Standard library only, so that the tool and its probes both import it.

A call is a `program`: statements, and then an expression. `parse` reads one, `execute` runs one,
`shorten` tidies one, and `identity` names one. The printed text is how a call is stored and sent.
"""
