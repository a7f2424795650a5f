"""Puts a session's rules around a plan and an apply. Without any, `landform.policy` is never imported."""

from __future__ import annotations

from typing import TYPE_CHECKING

from landform.engine.evaluate.run import Run
from landform.operations.phase import Phase
from landform.operations.session import Session
from landform.plans.model import Changeset

if TYPE_CHECKING:
    from landform.plans.policy import Policy
    from landform.policy.rulebook import Rulebook


def load_rules(session: Session, remembered: Policy | None = None) -> Rulebook | None:
    if not session.settings.policies and remembered is None:
        return None
    from landform.policy.rulebook import Rulebook

    return Rulebook(session.context.directory, session.settings.policies, remembered)


def reviewed(rules: Rulebook | None, phase: Phase, run: Run, changeset: Changeset) -> Changeset:
    """The new plan with its rules and their findings. Raises if they deny it."""
    if rules is None:
        return changeset
    from landform.policy.enforcing import Enforcer

    return phase.perform(Enforcer(rules, run, changeset, phase.echoes).review)


def guarded(rules: Rulebook | None, phase: Phase, run: Run, changeset: Changeset) -> Run:
    """The run for an apply that the rules watch over. Raises if they deny the plan now."""
    if rules is None:
        return run
    from landform.policy.enforcing import Enforcer

    return phase.perform(Enforcer(rules, run, changeset, phase.echoes).admit)
