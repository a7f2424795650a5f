"""How a call to AWS fails."""

from __future__ import annotations

from landform import sdk


class CallFailed(sdk.Failure):
    """`may_have_acted` is False only if the service surely did nothing, in any of botocore's attempts."""

    def __init__(self, subject: str, operation: str, code: str, message: str, *, may_have_acted: bool) -> None:
        super().__init__(f"{operation} failed", f"For {subject}: {code}: {message.removesuffix('.')}.")
        self.code = code
        self.message = message
        self.may_have_acted = may_have_acted


def is_not_found(error: Exception) -> bool:
    return isinstance(error, CallFailed) and error.code == "NotFoundException"


def is_refusal(error: Exception, text: str) -> bool:
    """Whether this is the given refusal. GameLift has one code for many, so the text is compared too."""
    return isinstance(error, CallFailed) and error.code == "InvalidRequestException" and text in error.message
