"""Flows as language.

A *field* is one column cut into bins. A *word* is the bins of a few fields that describe one aspect of a flow, and is
*absent* where the source gives none of them. A *sentence* is a flow's words. *Context* columns say what the flow's
sender and receiver have been doing lately.
"""
