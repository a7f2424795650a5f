"""One module for each kind of place that holds a state."""
