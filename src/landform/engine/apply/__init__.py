"""The steps of an apply, their order, and the calls that change the world."""
