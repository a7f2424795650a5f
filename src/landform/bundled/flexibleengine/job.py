"""`flexibleengine_mrs_job_v2`."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Final, Self

from msgspec.structs import asdict

from landform import sdk
from landform.bundled.flexibleengine import arguments
from landform.bundled.flexibleengine.account import Account
from landform.bundled.flexibleengine.errors import RequestFailed
from landform.bundled.flexibleengine.settings import HOST_PART
from landform.sdk import attribute, computed

if TYPE_CHECKING:
    from landform.bundled.flexibleengine.api import Execution, Jobs

_STOP_SECONDS: Final = 30
_MASKED: Final = r"(=|, )\*+(, |[]}])"  # a value or an item that is all asterisks


class MrsJob(sdk.Resource[Account], type_name="flexibleengine_mrs_job_v2", timeouts=sdk.Timeouts(create="20m")):
    """One run of a job on an MRS cluster. Creating it waits for the job to succeed."""

    cluster_id: str = attribute(validate=sdk.length(1), description="The cluster that runs the job.")
    name: str = attribute(validate=sdk.matches("[A-Za-z0-9_-]{1,64}"))
    type: str = attribute(validate=sdk.one_of(*arguments.TYPES))
    region: str = computed(optional=True, validate=HOST_PART, description="Defaults to the provider's.")
    program_path: str | None = attribute(
        same_as_unset=[""], description="The program. Required by `MapReduce`, `SparkSubmit` and `Flink`."
    )
    parameters: str | None = attribute(
        same_as_unset=[""],
        normalize=lambda text: arguments.words_of(text) or None,
        description="The program's arguments, split on spaces with no quoting.",
    )
    sql: str | None = attribute(
        same_as_unset=[""],
        description="A statement for `HiveSql` and `SparkSql`; a script's path for `HiveScript` and `SparkScript`.",
    )
    program_parameters: dict[str, str] | None = attribute(
        same_as_unset=[{}], description="The launcher's options, sent in the order of their keys. Not for `MapReduce`."
    )
    service_parameters: dict[str, str] | None = attribute(same_as_unset=[{}], description="The job's properties.")
    id: str = computed(description="The job's id.")
    status: str | None = computed(stable=True, description="The job's state, such as `FINISHED`.")
    submit_time: str | None = computed(stable=True, description="`YYYY-MM-DD HH:MM:SS`, in UTC.")
    start_time: str | None = computed(stable=True, description="Likewise; null until the job has started.")
    finish_time: str | None = computed(stable=True, description="Likewise; null until the job has ended.")

    def validate(self) -> None:
        if not sdk.is_known(self.type):
            return
        used = arguments.fields_used_by(self.type)
        for name in arguments.Launch.__struct_fields__:
            if name not in used and getattr(self, name) not in (None, "", {}, sdk.UNKNOWN):
                self.context.warn("Argument is ignored", f'A {self.type} job does not use "{name}".', attribute=name)
        if getattr(self, used[0]) in (None, ""):
            raise sdk.Failure("Missing required argument", f'A {self.type} job needs "{used[0]}".', attribute=used[0])

    def plan(self) -> None:
        if self.context.is_new and not self.context.is_configured("region"):
            self.region = self.provider.region
        if self.context.is_new and sdk.is_known([self.region, self.provider]):
            self.provider.endpoint_in(self.region)  # Refuses now what the apply would, before it destroys anything.

    def create(self) -> None:
        jobs = self._jobs()
        self._submit(jobs)
        ended = self.context.wait(
            lambda: self._poll(jobs),
            lambda execution: execution.has_ended,
            what=lambda execution: f"the job {self._label} to end; its state is {execution.job_state}",
        )
        if ended.has_failed:
            outcome = f"the state {ended.job_state} and the result {ended.job_result or 'UNDEFINED'}"
            raise sdk.Failure("MRS job failed", f"The job {self._label} ended with {outcome}.")

    def read(self) -> Self | None:
        # A job cannot change, and MRS shows its arguments ambiguously or masked. So they stay as stored.
        if (execution := self._jobs().find(self.id)) is None:
            return None
        self.region = self.region or self.provider.region
        self._record_progress(execution)
        return self

    def delete(self) -> None:
        jobs = self._jobs()
        with suppress(RequestFailed, sdk.TimedOut):  # If the job cannot be stopped, it may be deleted all the same.
            if not self._is_at_rest(jobs):
                jobs.stop(self.id)
                self.context.wait(lambda: self._is_at_rest(jobs), timeout=_STOP_SECONDS, what="the job to stop")
        jobs.delete(self.id)

    def import_id(self, id: str) -> Self:
        self.cluster_id, _, self.id = id.partition("/")
        if not (self.cluster_id and self.id):
            raise sdk.Failure("Invalid import id", f'"{id}" is not of the form CLUSTER_ID/JOB_ID.')
        if (execution := self._jobs().find(self.id)) is None:
            raise sdk.Failure("Cannot import MRS job", f"The cluster {self.cluster_id} has no job {self.id}.")
        self.name, self.type = execution.job_name, execution.job_type
        try:
            launch = arguments.parse_arguments(self.type, execution.arguments or "")
            self.service_parameters = arguments.parse_properties(execution.properties or "")
        except arguments.Unreadable as error:
            raise sdk.Failure("Cannot import MRS job", f"The job {self._label} cannot be imported: {error}.") from None
        if re.search(_MASKED, f"{execution.arguments}{execution.properties}"):
            detail = f"MRS hides some values of the job {self._label}. A configuration that has them runs it again."
            self.context.warn("Imported values may be masked", f"{detail} To prevent that, use ignore_changes.")
        return sdk.replace(self, **asdict(launch))

    @property
    def _label(self) -> str:
        return f'"{self.name}" ({self.id})'

    def _jobs(self) -> Jobs:
        options, properties = self.program_parameters or {}, self.service_parameters or {}
        secrets = [self.program_path, self.parameters, self.sql, *options.values(), *properties.values()]
        region = self.region or self.provider.region
        return self.provider.jobs(self.context, region, self.cluster_id, list(filter(None, secrets)))

    def _submit(self, jobs: Jobs) -> None:
        from landform.bundled.flexibleengine.api import Order

        launch = arguments.Launch(**{name: getattr(self, name) for name in arguments.fields_used_by(self.type)})
        order = Order(self.type, self.name, arguments.build_arguments(self.type, launch), self.service_parameters or {})
        submission = self.provider.submitter.submit(self.context, jobs, order)
        if submission.job_id:
            self.id = submission.job_id
            self.context.keep(self)
        if submission.state != "COMPLETE" or not submission.job_id:
            outcome = f"the state {submission.state}" + ("" if submission.job_id else " and no id")
            raise sdk.Failure("MRS job was not accepted", f'Submitting the job "{self.name}" gave {outcome}.')

    def _poll(self, jobs: Jobs) -> Execution:
        if (execution := jobs.find(self.id)) is None:
            raise sdk.Failure("MRS job disappeared", f"The job {self._label} was gone before it had ended.")
        self._record_progress(execution)
        self.context.progress(f"The job's state is {execution.job_state}")
        return execution

    def _is_at_rest(self, jobs: Jobs) -> bool:
        return (execution := jobs.find(self.id)) is None or execution.has_ended

    def _record_progress(self, execution: Execution) -> None:
        self.status = execution.job_state
        self.submit_time = _time_text(execution.submitted_time)
        self.start_time = _time_text(execution.started_time)
        self.finish_time = _time_text(execution.finished_time)


def _time_text(milliseconds: float | None) -> str | None:
    return f"{datetime.fromtimestamp(milliseconds // 1000, UTC):%Y-%m-%d %H:%M:%S}" if milliseconds else None
