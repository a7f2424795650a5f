"""How much input landform takes. Each limit is far above real use, and turns a runaway into a quick refusal."""

from typing import Final

MAX_FILE_BYTES: Final = 32 * 1024 * 1024
# Levels of brackets, blocks, templates and conditionals. Readers of the tree recurse, within Python's own limit.
MAX_NESTING: Final = 128
MAX_MODULE_DEPTH: Final = 64
# Calls in the whole tree: a few modules that each call the next twice would otherwise multiply without end.
MAX_MODULE_CALLS: Final = 50_000
# Of one `count` or `for_each`.
MAX_INSTANCES: Final = 1_000_000
# Of all resources and modules together: counts multiply through nested modules.
MAX_TOTAL_INSTANCES: Final = 2_000_000
