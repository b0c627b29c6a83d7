"""The records that every stage shares.

A *flow* is one connection or exchange. A *name* is one DNS message, TLS server name or HTTP request. A *claim* is one
ARP statement. A *batch* holds the next rows of each. The *ledger* accounts for what was read. An *incident* is one
attack, however many flows it took.

Inside the package, times are integer microseconds since 1970 in UTC, an address is two integer columns, and a column
that a source lacks may be left out. `public.py` turns such a frame into the one that users see.
"""
