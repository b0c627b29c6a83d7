"""From what the user names to rows and batches.

An *input* is a path, `-` or a data frame. It holds *sources*: its files, unpacked (`sources.py`). A *format*
(`format.py`) recognises a source by its content and reads it into *parts*. `rows.py` gives the parts in the order of
the inputs, for models. `traffic.py` merges them with the captures' flows in order of time, for detectors.
"""
