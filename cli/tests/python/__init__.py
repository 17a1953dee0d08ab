"""Compares the command with other libraries."""
