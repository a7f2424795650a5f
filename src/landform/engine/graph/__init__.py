"""Blocks, the references between them, targeting, and the scheduler that runs a graph."""
