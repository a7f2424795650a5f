"""`validate`, apart from the other operations so that it imports none of their parts."""

from __future__ import annotations

from landform.diagnostics import Diagnostic
from landform.engine.validate import validate_config
from landform.operations.phase import open_phase
from landform.operations.session import Session
from landform.state.model import Snapshot


def validate(session: Session) -> list[Diagnostic]:
    with open_phase(session, session.config(), Snapshot(), session.functions(pure=True), only_validates=True) as phase:
        phase.perform(lambda: validate_config(phase.run))
        return phase.warnings
