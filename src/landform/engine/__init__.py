"""Validates, plans and applies a configuration.

Each operation builds the configuration's graph (`graph/`), and has one evaluator (`evaluate/`) move values through
it. The evaluator knows nothing of modes: the operation walks the graph with a `visit` function of its own, keeps the
nodes that it has something to say about, and hands the rest back. Providers are called only through `providers/`.

The entry points are `validate.validate_config`, `plan.planning.make_plan`, `apply.applier.apply_plan`,
`importing.import_resource` and `stored.evaluate_stored`.
"""
