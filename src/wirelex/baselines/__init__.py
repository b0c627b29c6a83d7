"""What one site's traffic usually says, learned without labels, and what is new against it.

A flow makes one *sentence* for each home host in it: service used or offered, peer, hour and bytes sent.
A *visit* is all that a host says to one peer on one service in one clock hour. *Counts* of visits are the model; they
add up and fade. *Expectations* turn them into a *surprise* for each sentence, and a *budget* of false alarms turns that
into `anomaly` incidents. A *habit* is what the other detectors take for an attack, and the site does as a routine.
"""
