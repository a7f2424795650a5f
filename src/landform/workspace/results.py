"""A plan, as the library's users see it."""

from __future__ import annotations

import os
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from landform.diagnostics import ConfigError, Error, PolicyError
from landform.plans.model import Action, Changeset, PlanFailed, PlanOptions
from landform.plans.policy import Finding, as_diagnostic
from landform.plans.public import (
    ActionInvocation,
    Change,
    Deferred,
    public_change,
    public_deferrals,
    public_invocation,
)
from landform.values.python import to_python

if TYPE_CHECKING:
    from landform.config.model import Config
    from landform.render.messages import Message
    from landform.workspace.plan_files import Encrypt


class Plan:
    """Made by `Workspace.plan`, or read from a file. It belongs to one state, and applies while that is unchanged."""

    def __init__(
        self,
        changeset: Changeset,
        config: Config | None = None,
        *,
        failed: bool = False,
        encrypt: Encrypt | None = None,
    ) -> None:
        self._changeset = changeset
        self._config = config
        self._failed = failed
        self._encrypt = encrypt
        self._earlier: frozenset[tuple[Hashable, int]] = frozenset()  # what the rounds before this one have done

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Plan:
        """Reads a plan file in clear. An encrypted one needs `Workspace.load_plan`."""
        from landform.workspace.plan_files import read_plan

        return cls(read_plan(path))

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The data") -> Plan:
        """From the content of a plan file. `name` is for errors."""
        from landform.workspace.plan_files import clear_plan

        return cls(clear_plan(data, name))

    @classmethod
    def from_error(cls, error: Error) -> Plan | None:
        """What a `plan` had found when it raised this error. It can be looked at, but not saved or applied."""
        return cls(error.partial, failed=True) if isinstance(error, PlanFailed) else None

    @cached_property
    def _hidden(self) -> Changeset:
        """With the marks that `render` adds, so that a program's own view can hide as much."""
        from landform.plans.echoes import hidden_in_plan

        return hidden_in_plan(self._changeset)

    @cached_property
    def changes(self) -> list[Change]:
        """The objects that will be changed, read, moved or imported."""
        return [
            public_change(change, shown)
            for change, shown in zip(self._changeset.changes, self._hidden.changes, strict=True)
            if change.action is not Action.NO_OP or change.moved_from or change.importing is not None
        ]

    @cached_property
    def invocations(self) -> list[ActionInvocation]:
        """The provider actions that will run. They act on the world, and are not among `changes`."""
        return [public_invocation(each) for each in self._hidden.invocations]

    @cached_property
    def drift(self) -> list[Change]:
        """What happened to objects outside landform since the state was written."""
        pairs = zip(self._changeset.drift, self._hidden.drift, strict=True)
        return [public_change(change, shown) for change, shown in pairs if change.action is not Action.NO_OP]

    @cached_property
    def deferrals(self) -> list[Deferred]:
        """What waits for a later round. Empty if this plan is the last."""
        return list(public_deferrals(self._changeset, self._hidden)) if self._changeset.defers else []

    @property
    def findings(self) -> list[Finding]:
        """The warnings of its rules, and the rules that wait for the apply. One from an error has the denials too."""
        return list(self._changeset.policy.findings) if self._changeset.policy else []

    @property
    def deferred_outputs(self) -> tuple[str, ...]:
        """The names of the outputs that keep their stored values until a later round."""
        return self._changeset.deferred_outputs

    @cached_property
    def outputs(self) -> dict[str, Any]:
        """The root outputs as they will be, less the deferred ones."""
        return {each.name: to_python(each.after) for each in self._changeset.outputs if not each.after.is_null}

    @property
    def sensitive_outputs(self) -> frozenset[str]:
        """The names of the outputs that must not be shown."""
        outputs = self._changeset.outputs
        return frozenset(each.name for each in outputs if each.after_sensitive and not each.after.is_null)

    @property
    def has_changes(self) -> bool:
        return self._changeset.has_changes

    @property
    def unread(self) -> int:
        """How many objects `refresh="changed"` or `refresh=False` left unread. The plan cannot show their drift."""
        return self._changeset.unread

    @property
    def options(self) -> PlanOptions:
        """How it was made: `mode`, `refresh`, `targets`, `excludes`, `replace` and `allow_deferral`."""
        return self._changeset.options

    @property
    def workspace(self) -> str:
        """The name of the workspace that it was made for."""
        return self._changeset.workspace

    @property
    def dependencies(self) -> dict[str, tuple[str, ...]]:
        """For each resource block, the nearest blocks that it depends on."""
        return dict(self._changeset.dependencies)

    @property
    def generated_config(self) -> str:
        """With `generate_config`, a resource block for each import that has none."""
        return "\n\n".join(each.generated_config.rstrip() for each in self._changeset.changes if each.generated_config)

    def render(
        self,
        format: Literal["text", "markdown", "html", "json"] = "text",
        *,
        colour: bool = False,
        show_sensitive: bool = False,
    ) -> str:
        """What `landform show` prints. The options are for text; JSON hides nothing, and the other two always do."""
        if format == "text":
            from landform.render.paint import Painter
            from landform.render.plan import PlanText

            text = PlanText(self._changeset, Painter(colour), reveal=show_sensitive)
            return text.partial_text() if self._failed else text.text()
        if format == "markdown":
            from landform.render.markdown import plan_markdown

            return plan_markdown(self._whole())
        if format == "html":
            from landform.render.html import plan_html

            return plan_html(self._whole())
        if format == "json":
            from msgspec import json

            from landform.operations.saved_config import saved_config
            from landform.plans.json.plan import plan_json

            changeset = self._whole()
            return json.encode(plan_json(changeset, self._config or saved_config(changeset))).decode()
        raise ConfigError("Unsupported format", 'A plan is rendered as "text", "markdown", "html" or "json".')

    def _whole(self) -> Changeset:
        """A plan that its rules have denied is complete, and each view says that it is denied."""
        policy = self._changeset.policy
        return self._changeset if policy and policy.denies else changeset_of(self)

    def to_json(self) -> dict[str, Any]:
        """The peers' plan document, which policy and cost tools read. It holds sensitive values in clear."""
        import json

        document: dict[str, Any] = json.loads(self.render("json"))
        return document

    def messages(self, *, summary: bool = True) -> list[Message]:
        """Its part of the stream that `plan -json` prints. The summary has the counts and the outputs."""
        from landform.render.messages import plan_messages

        return list(plan_messages(self._changeset, summary=summary and not self._failed))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a plan file, encrypted if the configuration says so. Only its owner may read it."""
        from landform.workspace.plan_files import write_plan

        write_plan(changeset_of(self), path, self._encrypt)

    def __reduce__(self) -> tuple[object, ...]:
        """It travels as a plan file does."""
        from landform.plans.file import encode_plan

        self._changeset.refuse_preview()
        if self._encrypt:
            detail = "A pickle would hold it in clear. Use `save`, and `Workspace.load_plan` at the other end."
            raise ConfigError("An encrypted plan cannot be pickled", detail)
        return Plan.from_bytes, (encode_plan(changeset_of(self)),)

    def __repr__(self) -> str:
        invocations = f" and {len(self.invocations)} invocations" if self.invocations else ""
        return f"<Plan with {len(self.changes)} changes{invocations}>"


def changeset_of(plan: Plan) -> Changeset:
    """Not public. A failed plan is refused here, since it would pass for a complete one."""
    if plan._failed and plan._changeset.policy:
        raise PolicyError([as_diagnostic(each) for each in plan.findings if each.verdict == "denied"])
    if plan._failed:
        raise ConfigError("The plan failed", "It is incomplete, so it can only be shown as text.")
    return plan._changeset


def config_of(plan: Plan) -> Config | None:
    """The configuration as it was planned, unless the plan came from a file."""
    return plan._config
