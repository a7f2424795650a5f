"""What every format says about an estate's plan: what is lost, what went wrong, and the totals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from landform.diagnostics import Diagnostic
from landform.events import StackStatus
from landform.plans.advice import advise
from landform.plans.counts import Applied, tally
from landform.plans.model import Changeset, ResourceChange
from landform.plans.policy import Verdict
from landform.render.diagnostics import diagnostic_text
from landform.render.estate.diagnostics import with_stacks
from landform.render.findings import findings_of, grouped
from landform.render.layout import counted
from landform.render.paint import Painter, one_line
from landform.render.plan import PlanText
from landform.render.recap import forgets, losses
from landform.render.wording import plan_summary, unread_note


class StackView(Struct, frozen=True):
    name: str
    upstreams: tuple[str, ...]
    status: StackStatus
    changeset: Changeset | None = None  # only if it has changes, or defers some
    reason: str = ""  # why it failed or was skipped
    diagnostics: tuple[Diagnostic, ...] = ()
    unread: int = 0


class Loss(Struct, frozen=True):
    stack: str
    change: ResourceChange
    why: str


class Overview:
    def __init__(self, stacks: Sequence[StackView], paint: Painter, *, reveal: bool = False) -> None:
        self.failed, self.skipped, self.unchanged = (
            [each for each in stacks if each.status == status] for status in ("failed", "skipped", "unchanged")
        )
        plans = {each.name: PlanText(each.changeset, paint, reveal=reveal) for each in stacks if each.changeset}
        self.destroyed, self.forgotten = (
            [Loss(name, *found) for name, plan in plans.items() for found in find(plan.changeset)]
            for find in (losses, forgets)
        )
        self.plans = {each.stack: plans[each.stack] for each in (*self.destroyed, *self.forgotten)} | plans
        self._stacks = stacks
        self.unread = sum(each.unread for each in stacks)
        self.deferring = {name: plan for name, plan in self.plans.items() if plan.changeset.defers}

    @property
    def summary(self) -> str:
        return f"{self.totals} {self.stack_counts}"

    @property
    def stack_counts(self) -> str:
        groups = {"to change": self.plans, "unchanged": self.unchanged, "failed": self.failed, "skipped": self.skipped}
        return f"Stacks: {', '.join(f'{len(each)} {word}' for word, each in groups.items() if each) or 'none'}."

    @property
    def totals(self) -> str:
        return self._outcome() + (f" {unread_note(self.unread)}" if self.unread else "")

    def _outcome(self) -> str:
        if not self.plans:
            return "The plan is incomplete." if self.failed or self.skipped else "No changes."
        counts = (tally(each.changes, invoked=len(each.changeset.invocations)) for each in self.plans.values())
        deferred = sum(len(each.deferrals.entries) for each in self.deferring.values())
        return f"{plan_summary(sum(counts, Applied()))}{f' Deferred: {deferred}.' if deferred else ''}"

    def recaps(self) -> list[tuple[str, list[Loss]]]:
        """What is destroyed, and what is forgotten, each under its heading."""
        return [
            (
                f"This plan {verb} {counted(len(lost), 'object')} in {counted(len({e.stack for e in lost}), 'stack')}",
                lost,
            )
            for verb, lost in (("destroys", self.destroyed), ("forgets", self.forgotten))
            if lost
        ]

    def alerts(self) -> list[tuple[str, str, list[str]]]:
        """What the plan leaves out, and what its rules have found: a kind, a heading, and some lines."""
        deferred = [
            f"{one_line(name)}: {len(plan.deferrals.entries)} deferred, so it may need a second run"
            for name, plan in self.deferring.items()
        ]
        groups = [
            ("failed", "failed", _reasons(self.failed)),
            ("skipped", "skipped", _reasons(self.skipped)),
            ("deferred", "planned only in part", deferred),
        ]
        alerts = [(kind, f"{counted(len(lines), 'stack')} {words}", lines) for kind, words, lines in groups if lines]
        return alerts + grouped(self._findings())

    def _findings(self) -> list[tuple[Verdict, str]]:
        """A stack that is denied has no preview, only errors."""
        found: list[tuple[Verdict, str]] = [
            ("denied", f"{stack.name}: {' '.join(str(replace(each, summary='')).split())}")
            for stack in self.failed
            for each in stack.diagnostics
            if each.kind == "policy"
        ]
        for name, plan in self.plans.items():
            found += [(verdict, f"{name}: {text}") for verdict, text in findings_of(plan.changeset)]
        return found

    @cached_property
    def advice(self) -> dict[str, list[Diagnostic]]:
        return {name: advise(plan.changeset) for name, plan in self.plans.items()}

    def warnings(self) -> list[str]:
        """The text of each, but for the advice, which stands with its stack."""
        found = with_stacks(
            (stack.name, each)
            for stack in self._stacks
            for each in stack.diagnostics
            if not each.is_error and each not in self.advice.get(stack.name, ())
        )
        return [diagnostic_text(each, Painter()).strip() for each in found]

    def invocations(self) -> list[str]:
        plans = [(name, plan) for name, plan in self.plans.items() if plan.changeset.invocations]
        return [f"{one_line(name)}: {line}" for name, plan in plans for line in plan.invocations.recap()]


def stack_summary(plan: PlanText) -> str:
    return plan.summary.removeprefix("Plan: ")


def gravest_first(plan: PlanText) -> list[ResourceChange]:
    return sorted(plan.changes, key=lambda change: not (change.action.deletes or change.action.forgets))


def _reasons(stacks: Sequence[StackView]) -> list[str]:
    return [one_line(f"{each.name}: {each.reason}") for each in stacks]
