"""Configured providers, and the client that checks and masks each call about one object."""
