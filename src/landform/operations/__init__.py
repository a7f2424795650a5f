"""What a workspace does, one module for each group of operations. They wire the engine to its providers and state."""
