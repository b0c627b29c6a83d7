"""From batches to incidents, with no I/O.

A *behaviour* declares which rows of one stream it looks at, what it remembers of them by key, and when that *trips*.
Rows that trip it, and the rows of the same key that led up to them, form an *episode*. The model's verdicts go the
same way. A *case* is the episodes of one attack, and becomes one incident.
"""
