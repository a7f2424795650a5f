"""What each form of expression means. Each module builds the closure of a form from the closures of its parts."""
