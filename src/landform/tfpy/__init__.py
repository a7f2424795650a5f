"""Runs each `NAME.tf.py`, and keeps `NAME.tf.json` and `bindings/` beside it. A folder with none never imports this."""
