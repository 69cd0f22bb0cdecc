"""Networks and their optimisers, with no loss and no environment.

`families` states each kind of networks, with the names and shapes of its weights. `torch` and `fused` build
their learners from that.
"""
