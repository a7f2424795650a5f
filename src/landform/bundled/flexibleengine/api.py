"""The calls that MRS has for a cluster's jobs."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Final
from urllib.parse import quote, urlencode

from msgspec import Struct, to_builtins

from landform import sdk
from landform.bundled.flexibleengine.arguments import shows_arguments, shows_properties
from landform.bundled.flexibleengine.errors import RequestFailed
from landform.bundled.flexibleengine.transport import Call, decode

if TYPE_CHECKING:
    from landform.bundled.flexibleengine.login import KeySession, TokenSession

_FAILURES: Final = ("FAILED", "KILLED")
_DATE_PRECISION_SECONDS: Final = 2


class Order(Struct, frozen=True, omit_defaults=True):
    """The body of a submit."""

    job_type: str
    job_name: str
    arguments: list[str]
    properties: dict[str, str] = {}


class Submission(Struct):
    job_id: str | None = None
    state: str | None = None


class Execution(Struct):
    job_name: str
    job_type: str
    job_state: str
    job_result: str | None = None
    arguments: str | None = None
    properties: str | None = None
    submitted_time: float | None = None
    started_time: float | None = None
    finished_time: float | None = None

    @property
    def has_ended(self) -> bool:
        return self.job_state in ("FINISHED", *_FAILURES)

    @property
    def has_failed(self) -> bool:
        """Whether the job failed. Its state can be `FINISHED` even then."""
        return self.job_state in _FAILURES or self.job_result in _FAILURES


class _Listed(Execution, kw_only=True):
    job_id: str

    def fits(self, order: Order) -> bool:
        return (
            (self.job_name, self.job_type) == (order.job_name, order.job_type)
            and shows_arguments(self.arguments or "", order.arguments)
            and shows_properties(self.properties or "", order.properties)
        )


class _Listing(Struct):
    job_list: list[_Listed] | None = None


class _Submitted(Struct):
    job_submit_result: Submission


class _Shown(Struct):
    job_detail: Execution


class Jobs:
    """The jobs API, for one call of a resource's method. Its errors never show any of `secrets`."""

    def __init__(
        self,
        context: sdk.Context,
        session: KeySession | TokenSession,
        endpoint: str,
        cluster_id: str,
        secrets: Collection[str],
    ) -> None:
        self._context = context
        self._session = session
        self._secrets = secrets
        self._url = f"{endpoint}v2/{_segment(session.project_id)}/clusters/{_segment(cluster_id)}/job-executions"

    def submit(self, order: Order) -> Submission:
        call = self._call("POST", "", f'submit the job "{order.job_name}"', to_builtins(order), is_repeatable=False)
        return decode(call, self._session.send(self._context, call), _Submitted).job_submit_result

    def ids_like(self, order: Order, since: float) -> set[str]:
        """The jobs that match this order and were submitted since a time, which is by our own clock."""
        query = urlencode({"job_name": order.job_name, "limit": 100, "sort_by": "desc"})
        call = self._call("GET", f"?{query}", f'list the jobs "{order.job_name}"', is_repeatable=False)
        reply = self._session.send(self._context, call)
        earliest = int((since + _clock_ahead(reply.headers.get("Date", ""))) * 1000)
        listed = decode(call, reply, _Listing).job_list or ()
        return {job.job_id for job in listed if (job.submitted_time or 0) >= earliest and job.fits(order)}

    def find(self, job_id: str) -> Execution | None:
        call = self._call("GET", f"/{_segment(job_id)}", f"read the job {job_id}")
        try:
            return decode(call, self._session.send(self._context, call), _Shown).job_detail
        except RequestFailed as failure:
            if failure.means_gone:
                return None
            raise

    def stop(self, job_id: str) -> None:
        self._session.send(self._context, self._call("POST", f"/{_segment(job_id)}/kill", f"stop the job {job_id}"))

    def delete(self, job_id: str) -> None:
        call = self._call("POST", "/batch-delete", f"delete the job {job_id}", {"job_id_list": [job_id]})
        try:
            self._session.send(self._context, call)
        except RequestFailed as failure:
            # The refusal to delete a missing job need not say that it is missing.
            if not failure.means_gone and (failure.status is None or self.find(job_id)):
                raise

    def _call(
        self, method: str, path: str, purpose: str, body: Mapping[str, object] | None = None, is_repeatable: bool = True
    ) -> Call:
        url = self._url + path
        return Call(
            method=method, url=url, purpose=purpose, body=body, is_repeatable=is_repeatable, secrets=self._secrets
        )


def _clock_ahead(date: str) -> float:
    """Seconds by which the server's Date header is ahead of our clock; 0 if within the header's precision."""
    with suppress(ValueError):
        if abs(ahead := parsedate_to_datetime(date).timestamp() - time.time()) > _DATE_PRECISION_SECONDS:
            return ahead
    return 0


def _segment(text: str) -> str:
    return quote(text, safe="")
