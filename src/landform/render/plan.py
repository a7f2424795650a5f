"""A plan as text, in the order and the words of the peers, and then the recap of what it destroys."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from landform.plans.counts import tally
from landform.plans.echoes import hidden_in_plan
from landform.plans.json.state import schema_of
from landform.plans.model import Action, Changeset, OutputChange, ResourceChange
from landform.render import wording
from landform.render.difference import compare, compare_blocks, forcing_tree
from landform.render.findings import STYLES, findings_of, grouped
from landform.render.layout import SIGN_STYLES, Layout, counted
from landform.render.paint import Painter, printable
from landform.render.recap import losses
from landform.render.state import block_header
from landform.values.marks import strip_marks
from landform.values.paths import step_key
from landform.values.value import SENSITIVE, Value, flags_around

if TYPE_CHECKING:
    from landform.render.deferrals import DeferralsText
    from landform.render.invocations import InvocationText

RULE = "─" * 77


class PlanText:
    """The parts of a plan, which the page for reviewers and the Markdown also use."""

    def __init__(self, changeset: Changeset, paint: Painter, *, reveal: bool = False) -> None:
        self.changeset = changeset = changeset if reveal else hidden_in_plan(changeset)
        self.paint = paint
        self.reveal = reveal
        self.layout = Layout(paint)
        self.changes = [change for change in changeset.changes if wording.is_shown(change)]
        self.outputs = [output for output in changeset.outputs if output.action is not Action.NO_OP]
        self.drift = list(_drift_worth_showing(changeset))
        self.symbols = symbols(paint)

    @cached_property
    def invocations(self) -> InvocationText:
        from landform.render.invocations import InvocationText

        return InvocationText(self.changeset, self.paint, reveal=self.reveal)

    @cached_property
    def deferrals(self) -> DeferralsText:
        from landform.render.deferrals import DeferralsText

        return DeferralsText(self.changeset, self.paint, reveal=self.reveal)

    @property
    def summary(self) -> str:
        changeset = self.changeset
        deferred = f" Deferred: {len(self.deferrals.entries)}." if changeset.defers else ""
        unread = f" {wording.unread_note(changeset.unread)}" if changeset.is_partly_read else ""
        return self._outcome() + deferred + unread

    def _outcome(self) -> str:
        if self.changes or self.changeset.invocations:
            return wording.plan_summary(tally(self.changes, invoked=len(self.changeset.invocations)))
        if self.changeset.has_changes:
            return "This plan changes no infrastructure, only what the state records."
        if self.changeset.defers:
            return "Nothing can be applied yet."
        if self.changeset.is_partly_read and self.changeset.options.mode == "normal":
            return "No changes. The state matches the configuration."
        return {
            "normal": "No changes. Your infrastructure matches the configuration.",
            "refresh-only": "No changes. Your infrastructure still matches the configuration.",
            "destroy": "No changes. No objects need to be destroyed.",
            "invoke": "No changes. The action has no instances to invoke.",
        }[self.changeset.options.mode]

    def text(self) -> str:
        parts = self.parts(self._change_parts())
        if not self.changes:
            parts.append(self.paint(self.summary, "bold", "green"))
        if self.changeset.invocations and not self.invocations.named:
            lines = [f"    {line}" for line in self.invocations.recap()]
            parts.append("\n".join([self.paint(self.invocations.heading, "bold", "yellow"), *lines]))
        parts += self._loss_parts()
        # The first line break goes in before the join, as the whole text may be hundreds of megabytes.
        return "\n\n".join([f"\n{parts[0]}", *parts[1:], *self._finding_parts()])

    def _finding_parts(self) -> list[str]:
        return [
            "\n  ".join([self.paint(f"{heading}:", "bold", STYLES[kind]), *lines])
            for kind, heading, lines in grouped(findings_of(self.changeset))
        ]

    def _loss_parts(self) -> list[str]:
        if not (lost := losses(self.changeset)):
            return []
        lines = [f"{self.symbols[change.action]} {self.paint(str(change.slot), 'bold')}: {why}" for change, why in lost]
        return ["\n".join([self.paint(f"This plan destroys {counted(len(lost), 'object')}:", "bold", "red"), *lines])]

    def parts(self, changes: list[str]) -> list[str]:
        """The paragraphs before the recaps, around those for the changes."""
        deferred = [*self.deferrals.parts(), RULE] if self.changeset.defers else []
        parts = [*self._drift_parts(), *deferred, *changes]
        if self.changeset.invocations and self.invocations.named:
            parts += [
                "landform will invoke the following actions:",
                *map(self.invocations.text, self.invocations.named),
            ]
        if self.outputs:
            parts.append(f"Changes to Outputs:\n{self.outputs_text()}")
        return parts

    def partial_text(self) -> str:
        """For a plan that failed. Empty if it had not got as far as a change."""
        parts = self._change_parts("landform planned the following actions, but then encountered a problem:")
        return "".join(f"\n{part}\n" for part in [*parts, *self._finding_parts()])

    def _drift_parts(self) -> list[str]:
        if not self.drift:
            return []
        if self.changeset.options.mode == "refresh-only":
            closing = "This is a refresh-only plan: applying it only records these values in the state."
        else:
            closing = f"Unless the configuration has changed to match, the plan may undo these changes.\n\n{RULE}"
        title = self.paint("Note: Objects have changed outside of landform", "bold", "cyan")
        return [title, *map(self.drift_text, self.drift), closing]

    def _change_parts(self, title: str = "landform will perform the following actions:") -> list[str]:
        if not self.changes:
            return []
        used = {change.action for change in self.changes}
        legend = [f"{self.symbols[action]} {meaning}" for action, meaning in wording.MEANINGS.items() if action in used]
        return [
            *(["\n".join(["Resource actions are indicated with the following symbols:", *legend])] if legend else []),
            title,
            *map(self.change_text, self.changes),
            self.summary.replace("Plan:", self.paint("Plan:", "bold")),
        ]

    def change_text(self, change: ResourceChange) -> str:
        subject, fate = wording.heading(change)
        fate = self.paint(fate, "bold", "red") if change.action.deletes else fate
        lines = [f"  {self.paint(f'# {subject}', 'bold')} {fate}"]
        if notes := wording.notes(change):
            lines += [f"  # ({printable(note)})" for note in notes]
        if change.importing is not None and change.action.deletes:
            lines.append(f"  # {self.paint('Warning: this will destroy the imported resource', 'yellow')}")
        triggered = self.invocations.of_change(change) if self.changeset.invocations else ""
        return "\n".join([*lines, self._body(change)]) + triggered

    def drift_text(self, change: ResourceChange) -> str:
        subject, fate = drift_heading(change)
        moved = (
            f"\n  # (moved from {change.moved_from})" if change.moved_from and change.action is not Action.NO_OP else ""
        )
        return f"  {self.paint(f'# {subject}', 'bold')} {fate}{moved}\n{self._body(change)}"

    def _body(self, change: ResourceChange) -> str:
        before, after = change.before, change.before if change.action is Action.FORGET else change.after
        if self.reveal:
            before, after = strip_marks(before), strip_marks(after)
        forcing = forcing_tree(change.replace_paths) if change.replace_paths else {}
        diff = compare_blocks(before, after, schema_of(self.changeset, change).block, forcing)
        whole = change.importing is not None or change.action is Action.FORGET
        layout = self.layout.unfolded if whole else self.layout
        return f"{self.symbols[change.action]} {block_header(change.address.resource)} {layout.text(diff)}"

    def outputs_text(self) -> str:
        width = max(len(output.name) for output in self.outputs)
        return "\n".join([self.output_text(output, width) for output in self.outputs])

    def output_text(self, output: OutputChange, width: int = 1) -> str:
        marks = 0 if self.reveal or not (output.before_sensitive or output.after_sensitive) else SENSITIVE
        before = None if output.action is Action.CREATE else output.before.marked(marks)
        after = (
            None if output.action is Action.DELETE or (before and output.after.is_null) else output.after.marked(marks)
        )
        symbol = self.symbols[Action.DELETE if after is None else output.action]
        return f"{symbol} {output.name:{width}} = {self.layout.text(compare(before, after))}"


def symbols(paint: Painter) -> dict[Action, str]:
    """Each is three columns wide."""
    return {
        action: " " * (3 - len(symbol))
        + "/".join([paint(part, SIGN_STYLES[part]) for part in symbol.split("/") if part])
        for action, symbol in wording.SYMBOLS.items()
    }


def drift_heading(change: ResourceChange) -> tuple[str, str]:
    if change.action is Action.NO_OP:
        return wording.heading(change)
    return str(change.slot), "has been deleted" if change.action is Action.DELETE else "has changed"


def _drift_worth_showing(changeset: Changeset) -> Iterator[ResourceChange]:
    """All drift in a refresh-only plan; otherwise only the attributes that feed a planned change."""
    if changeset.options.mode == "refresh-only":
        yield from changeset.drift
        return
    if not changeset.drift or not changeset.has_changes:
        return
    for change in changeset.drift:
        paths = changeset.relevant.get(str(change.address.config), ())
        if not paths or change.action is Action.NO_OP:
            continue
        if change.action is Action.DELETE or () in paths:
            yield change
            continue
        names = {step_key(path[0]) for path in paths}
        mixed = {name: change.after.raw[name] if name in names else old for name, old in change.before.raw.items()}
        if mixed != change.before.raw:
            yield replace(change, after=Value(change.after.type, mixed, flags_around(mixed.values())))
