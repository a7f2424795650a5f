"""Runs test files against a module, in states that live only in memory."""
