"""Submits a job at most once, and looks for it on the cluster if the reply is lost."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from typing import Final

from landform import sdk
from landform.bundled.flexibleengine.api import Jobs, Order, Submission
from landform.bundled.flexibleengine.errors import RequestFailed

# A gateway may give up before the cluster has recorded the job.
_SEARCH_SECONDS: Final = 7
_FIRST_PAUSE: Final = 1


class Submitter:
    """Submits a provider's jobs. Those of one name go one at a time, so that a search never finds another's job."""

    def __init__(self) -> None:
        self._turns: dict[str, threading.Lock] = {}
        self._claimed: set[str | None] = set()

    def submit(self, context: sdk.Context, jobs: Jobs, order: Order) -> Submission:
        with self._turns.setdefault(order.job_name, threading.Lock()):
            since = time.time()
            try:
                submission = jobs.submit(order)
            except RequestFailed as failure:
                if not failure.may_have_acted:
                    raise
                submission = self._recover(context, jobs, order, since, failure)
            self._claimed.add(submission.job_id)
            return submission

    def _recover(
        self, context: sdk.Context, jobs: Jobs, order: Order, since: float, failure: RequestFailed
    ) -> Submission:
        found: set[str] = set()
        with suppress(RequestFailed, sdk.TimedOut, sdk.Stopped):
            found = context.wait(
                lambda: jobs.ids_like(order, since) - self._claimed, timeout=_SEARCH_SECONDS, interval=_FIRST_PAUSE
            )
        if len(found) != 1:
            advice = f'If the cluster has a new job "{order.job_name}", import it before you apply.'
            raise sdk.Failure("MRS job may have been submitted", f"{failure.detail} It was not sent again. {advice}")
        (job_id,) = found
        detail = f"The cluster has one new job of that name with those arguments, {job_id}, which is taken to be it."
        context.warn("MRS job found after a failed request", f"{failure.detail} {detail}")
        return Submission(job_id, "COMPLETE")
