"""Reads configuration files into a tree of modules.

    files.py          which files make up a module
    declarations.py   their top-level blocks, with override files merged in
    module.py         each block read into its class in model.py, by the file named for its kind
    loader.py         the same for every module that is called
    wiring.py         the checks that need more than one module

Nothing here knows a provider's schema, so the body of a resource stays as syntax and its expressions are evaluated
by the engine. The exceptions are constants (arguments.py), and what is needed to find a module or the state
(static.py). Errors are collected for each block, so one run reports as many as it can.
"""
