"""What the operations of an estate return."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from landform.diagnostics import ConfigError
from landform.estate.jobs import Job
from landform.estate.tasks import StackResult

if TYPE_CHECKING:
    from landform.workspace.results import Plan


class EstateResult:
    """How each selected stack's part ended. A stack that fails is a result, and raises nothing."""

    def __init__(self, results: Mapping[str, StackResult]) -> None:
        self._results = results

    @property
    def stacks(self) -> Mapping[str, StackResult]:
        """By name, in the order in which they run."""
        return self._results

    @property
    def succeeded(self) -> bool:
        return all(each.succeeded for each in self._results.values())

    def to_json(self) -> dict[str, Any]:
        """The document that `landform all` prints with -json."""
        from landform.estate.result_json import results_json

        return results_json(self._results)

    def __repr__(self) -> str:
        counts = Counter(each.status for each in self._results.values())
        return f"<{type(self).__name__}: {', '.join(f'{n} {status}' for status, n in counts.items()) or 'no stacks'}>"


class EstatePlan(EstateResult):
    """A preview of each stack. An apply plans each one again, and keeps within its preview."""

    def __init__(self, job: Job, results: Mapping[str, StackResult]) -> None:
        super().__init__(results)
        self._job = job

    @property
    def has_changes(self) -> bool:
        """Deferred changes count too."""
        return any(each.status == "planned" for each in self._results.values())

    @property
    def is_denied(self) -> bool:
        """Whether a rule has denied a stack. None is applied then."""
        return any(found.kind == "policy" for each in self._results.values() for found in each.diagnostics)

    @property
    def destroy(self) -> bool:
        return self._job.task.destroy

    def preview(self, stack: str) -> Plan | None:
        """A plan to look at, which cannot be applied or saved. None if it failed, or has nothing to destroy."""
        from landform.plans.file import decode_plan
        from landform.workspace.results import Plan

        data = self._job.previews.get(stack, "plan") if self._results[stack].succeeded else None
        return None if data is None else Plan(decode_plan(data, f'The preview of "{stack}"'))

    def render(
        self,
        format: Literal["text", "markdown", "html", "json"] = "text",
        *,
        colour: bool = False,
        show_sensitive: bool = False,
    ) -> str:
        """One report for all stacks. The options are for text; JSON hides nothing, and the other two always do."""
        from landform.estate.report import plan_report

        return plan_report(self._job, self._results, self.preview, format, colour=colour, show_sensitive=show_sensitive)

    def to_json(self) -> dict[str, Any]:
        """With each stack's plan as the peers write it, so with sensitive values in clear."""
        import json

        document: dict[str, Any] = json.loads(self.render("json"))
        return document

    def save(self, path: str | os.PathLike[str]) -> None:
        """Each stack's part is encrypted as its plan file would be. Only the file's owner may read it."""
        from landform.estate.plan_file import encode_estate_plan
        from landform.workspace.plan_files import write_private

        if not self.succeeded:
            raise ConfigError("The plan failed", "Some stacks could not be planned, so it cannot be saved.")
        write_private(path, encode_estate_plan(self._job, self._results))

    def __reduce__(self) -> tuple[object, ...]:
        detail = "A pickle would hold its environment and its previews in clear. Use `save` and `Estate.load_plan`."
        raise ConfigError("An estate's plan cannot be pickled", detail)
