"""Warnings about an interrupted apply or a missing state."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from landform.diagnostics import Blame, Diagnostic, Severity
from landform.state.recorder import Intent, Update

_OUTCOMES = {"create": "may exist", "update": "may have changed", "delete": "may be gone"}


def _warning(summary: str, detail: str) -> Diagnostic:
    return Diagnostic(Severity.WARNING, summary, detail, blame=Blame.ENVIRONMENT)


def unsettled(intents: Iterable[Intent]) -> Diagnostic:
    ordered = sorted(intents, key=lambda intent: intent.slot.address.order)
    lines = "\n".join(f"  - {intent.slot}: {intent.verb} began, so it {_OUTCOMES[intent.verb]}" for intent in ordered)
    advice = "The next plan reads the objects that the state knows, and shows what became of them."
    if any(intent.verb == "create" for intent in ordered):
        advice = (
            "An object that may exist is not in the state, and the next apply creates it again. Look for it with the "
            "provider's own console or tools. If it is there, delete it, or import it with: landform import ADDRESS ID"
        )
    detail = f"An apply ended before it learned how these operations went:\n{lines}\n\n{advice}"
    return _warning("Operations with an unknown outcome", detail)


def recovered(count: int) -> Diagnostic:
    detail = f"An apply ended before it could save the state. Its journal gave back the changes to {count} object(s)."
    return _warning("State recovered from the journal", detail)


def vanished(location: str) -> Diagnostic:
    detail = (
        f"There is no state in {location}, yet its last snapshot on this machine holds resources. An apply would "
        'create them again. If that is not meant, bring the state back with "landform state restore latest".'
    )
    return _warning("The state is gone", detail)


def damaged(count: int, journal: str) -> Diagnostic:
    detail = f"{count} line(s) in {journal} fail their checksum, so the state may lack what they held."
    return _warning("Damaged journal", detail)


def diverged(location: str, updates: Iterable[Update], kept: Path) -> Diagnostic:
    latest = {update.slot: update.stored for update in updates}
    lines = "\n".join(f"  - {slot}: {'saved' if stored else 'removed'}" for slot, stored in latest.items())
    detail = (
        f"An apply was interrupted, and another tool has since written or removed {location}. That state is used as "
        f"it is, and may lack these changes of the interrupted apply:\n{lines}\n\n"
        f"Both are kept: the journal's objects go to {kept}, a state file of their own. Compare the two with "
        '"landform state show -state=FILE ADDRESS", and import or delete what the state lacks.'
    )
    return _warning("The state changed after an interrupted apply", detail)
