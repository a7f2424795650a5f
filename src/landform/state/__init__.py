"""The state model, its file formats, the filter, moves, and the interface that an apply writes through."""
