"""The plan or the state of one run of a test, as `test -verbose` shows it."""

from __future__ import annotations

from landform.plans.json.plan import plan_json
from landform.plans.json.state import state_json
from landform.plans.json.values import Json
from landform.render.paint import Painter
from landform.render.plan import PlanText
from landform.render.state import state_text
from landform.tftest.results import Evidence


def evidence_text(evidence: Evidence, paint: Painter) -> str:
    changeset, state = evidence.changeset, evidence.state
    return PlanText(changeset, paint).text() if state is None else state_text(state, changeset.schemas, paint)


def evidence_json(evidence: Evidence) -> tuple[str, Json]:
    """Whether it is a "plan" or a "state", and the peers' document for `msgspec.json.encode`."""
    if evidence.state is None:
        plan = plan_json(evidence.changeset, evidence.config)
        kept = ("output_changes", "resource_changes", "resource_drift", "relevant_attributes")
        return "plan", {"plan_format_version": plan["format_version"], **{k: plan[k] for k in kept if k in plan}}
    state = state_json(evidence.state, evidence.changeset.schemas)
    return "state", {"state_format_version": state["format_version"], **state.get("values", {"root_module": {}})}
