"""Whole calls of the Python package, each beside a peer's call for the same work."""
