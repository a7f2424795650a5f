"""Evaluates expressions and block bodies.

    expression.py, bodies.py   the two entry points: compile once, then evaluate in any number of scopes
    compiler.py                turns syntax into closures, with one module of evaluation/ for each form
    scope.py, references.py    the names that an expression can use, and where their values come from
    constraints.py             the types of variables
    function*.py, functions/   how a function is declared and found, and the built-in ones

Nothing here knows of modules, resources' instances or plans. The caller's `Scope` gives the value of each reference.
"""
