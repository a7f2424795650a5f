"""Makes a plan.

`planning.make_plan` is the sequence. `walk.py` finds the instances and orphans of each block, and asks a planner what
is to become of each. There is one planner for each mode: `normal.py`, `destroy.py` and `refresh_only.py`. They collect
their answers in the plan builder. A decision that needs no provider is a pure rule in `landform.plans.rules`.
"""
