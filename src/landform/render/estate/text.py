"""An estate's plan as text: what is lost, each changed stack, and then what a reader must see before approving."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from landform.render.estate.overview import Overview, StackView, gravest_first, stack_summary
from landform.render.findings import STYLES
from landform.render.layout import counted
from landform.render.paint import Painter, Style, one_line
from landform.render.plan import RULE, PlanText, symbols

_MAX_NAME_COLUMN: Final = 40


def estate_text(stacks: Sequence[StackView], paint: Painter, *, reveal: bool = False) -> str:
    overview, signs = Overview(stacks, paint, reveal=reveal), symbols(paint)
    parts = []
    for heading, lost in overview.recaps():
        lines = [
            f"{signs[each.change.action]} {one_line(each.stack)}: {paint(str(each.change.slot), 'bold')}: {each.why}"
            for each in lost
        ]
        parts.append("\n".join([paint(f"{heading}:", "bold", "red"), *lines]))
    for name, plan in overview.plans.items():
        title = paint(f"── {one_line(name)} ".ljust(len(RULE), "─"), "bold")
        parts += [title, *[part for part in plan.parts([*map(plan.change_text, gravest_first(plan))]) if part != RULE]]
    if overview.plans:
        parts += [RULE, _table(overview.plans, paint)]
    if invocations := overview.invocations():
        parts.append(
            _listed(paint(f"This plan invokes {counted(len(invocations), 'action')}:", "bold", "yellow"), invocations)
        )
    parts += [_listed(paint(f"{heading}:", "bold", STYLES[kind]), lines) for kind, heading, lines in overview.alerts()]
    # In a terminal the start has scrolled away by now.
    reminders = [paint(f"{heading}, as listed at the top.", "bold", "red") for heading, _ in overview.recaps()]
    tone: Style = "red" if overview.failed or overview.skipped else "green"
    parts.append("\n".join([*reminders, paint(overview.summary, "bold", tone)]))
    return "\n" + "\n\n".join(parts)


def _table(plans: dict[str, PlanText], paint: Painter) -> str:
    width = min(max(map(len, plans)), _MAX_NAME_COLUMN)
    rows = [f"{one_line(name):{width}}  {stack_summary(plan)}" for name, plan in plans.items()]
    return _listed(paint(f"{counted(len(plans), 'stack')} to change:", "bold"), rows)


def _listed(heading: str, lines: list[str]) -> str:
    return "\n  ".join([heading, *lines])
