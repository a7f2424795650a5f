"""Prints a command's events and results, as text or as a JSON stream."""
