"""Where states are kept and locked, and the journal and history that guard them."""
