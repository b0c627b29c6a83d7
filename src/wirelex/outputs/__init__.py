"""Results as text: a terminal table, JSON lines, an offline page, and the summary of a run.

Each writer takes plain objects and returns a string. Names from traffic and files pass through `text.inert`.
"""
