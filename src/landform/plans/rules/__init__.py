"""The pure rules that decide a change. Each is tested from a table, with no provider and no event loop."""
