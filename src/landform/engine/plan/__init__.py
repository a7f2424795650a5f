"""One planner for each mode, and what they share: refresh, imports and orphans."""
