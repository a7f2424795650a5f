"""A plan as a comment on a pull request. All of the user's text stands in code fences, where it cannot be markup."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Final

from landform.plans.advice import advise
from landform.plans.model import Changeset
from landform.render.findings import findings_of, grouped
from landform.render.layout import counted
from landform.render.paint import Painter
from landform.render.plan import PlanText
from landform.render.recap import losses
from landform.render.wording import SYMBOLS

# In bytes. Together they stay under GitHub's limit of 65,536 characters for a comment.
_RECAP_BUDGET: Final = 16_000
_CHANGES_BUDGET: Final = 34_000
_OTHER_BUDGET: Final = 4_000

_COLOUR: Final = re.compile(r"\x1b\[[\d;]*m")
# Only colour tells a sign from a line of a value that starts like one.
_SIGN: Final = re.compile(r"(?m)^( *)\x1b\[\d+m([-+~])\x1b\[0m(?!/)")


def plan_markdown(changeset: Changeset) -> str:
    plan = PlanText(changeset, Painter(colour=True))
    parts = [f"### {plan.summary}"]
    budget = _CHANGES_BUDGET
    for _, heading, found in grouped(findings_of(changeset)):
        # Indented past where a line could be coloured as a change.
        parts += [f"**{heading}:**", fenced((f"    {each}" for each in found), len(found), _OTHER_BUDGET, "\n")]
        budget -= _OTHER_BUDGET
    if lost := losses(changeset):
        lines = (f"{SYMBOLS[change.action]:3} {change.slot}: {why}" for change, why in lost)
        parts += [
            f"**This plan destroys {counted(len(lost), 'object')}:**",
            fenced(lines, len(lost), _RECAP_BUDGET, "\n"),
        ]
    if invocations := plan.invocations.recap():
        parts += [f"**{plan.invocations.heading}**", fenced(invocations, len(invocations), _OTHER_BUDGET, "\n")]
        budget -= _OTHER_BUDGET
    if named := plan.invocations.named:
        parts.append(folded("Arguments", fenced(map(as_diff, map(plan.invocations.text, named)), len(named), budget)))
    if changeset.defers:
        entries = plan.deferrals.entries
        texts = [*map(plan.deferrals.text, entries), plan.deferrals.closing]
        body = fenced(map(as_diff, texts), len(texts), 2 * _OTHER_BUDGET)
        parts.append(folded(f"{len(entries)} deferred to a later round", body))
        budget -= 2 * _OTHER_BUDGET
    for each in advise(changeset):
        paragraphs = each.detail.split("\n\n")
        parts.append(folded(each.summary, fenced(paragraphs, len(paragraphs), _OTHER_BUDGET)))
    if plan.drift:
        diffs = (as_diff(plan.drift_text(change)) for change in plan.drift)
        parts.append(folded("Changed outside landform", fenced(diffs, len(plan.drift), _OTHER_BUDGET)))
    if plan.changes:
        diffs = (as_diff(plan.change_text(change)) for change in plan.changes)
        parts.append(folded(counted(len(plan.changes), "change"), fenced(diffs, len(plan.changes), budget)))
    if plan.outputs:
        parts.append(folded("Changes to outputs", fenced([as_diff(plan.outputs_text())], 1, _OTHER_BUDGET)))
    return "\n\n".join(parts)


def as_diff(coloured: str) -> str:
    """Moves each sign to the first column, where a highlighter looks for it. `!` is its sign for a change."""
    text = _SIGN.sub(lambda match: match[2].replace("~", "!") + match[1], coloured)
    return _COLOUR.sub("", text)


def folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def fenced(items: Iterable[str], count: int, budget: int, between: str = "\n\n", command: str = "show") -> str:
    """As many of the items as fit, and a note of how many do not."""
    kept: list[str] = []
    for item in items:
        size = len(item.encode()) + len(between)
        if size <= budget:
            kept.append(item)
            budget -= size
    text = between.join(kept)
    # Only a run at the start of a line could close the fence.
    fence = "`" * max([3, *[len(run) + 1 for run in re.findall(r"(?m)^ {0,3}(`+)", text)]])
    note = f"\n\n{count - len(kept)} more did not fit here. `landform {command}` prints them all."
    return f"{fence}diff\n{text}\n{fence}{note if len(kept) < count else ''}"
