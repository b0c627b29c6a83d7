"""The flow meter: capture files in, batches of flows, names and claims out.

A *frame* is one captured packet's place in a buffer (`container`). A *packet* is what its headers say (`decode`). A
*chunk* is one buffer's packets, names and claims in order of time (`chunks`); `merge` makes one sequence of the chunks
of several captures. The flow `table` turns packets into *reports*, and `columns` turns reports into frames. `stream`
joins these stages.
"""
