"""How a request to Flexible Engine fails."""

from __future__ import annotations

from landform import sdk


class RequestFailed(sdk.Failure):
    """`status` is None if no reply came. `may_have_acted` is False only if the service surely did nothing."""

    def __init__(self, detail: str, *, status: int | None = None, code: str = "", may_have_acted: bool) -> None:
        super().__init__("Flexible Engine request failed", detail)
        self.status = status
        self.code = code
        self.may_have_acted = may_have_acted

    @property
    def means_gone(self) -> bool:
        """Whether the job is missing. A gateway's 404 means a wrong endpoint, and must not make the job run again."""
        if self.status == 404:
            return not self.code.startswith("APIGW")
        return self.status == 400 and self.code in ("0176", "12000003")
