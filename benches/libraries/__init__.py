"""Each peer's best ordinary call for a workload: one module a peer, with a function `calls`."""
