"""Python reads a secret from the environment by habit, and the JSON is committed."""

from __future__ import annotations

import re
from typing import Final

from landform.context import Context
from landform.diagnostics import warning
from landform.masking import mask

_SECRET_NAME: Final = r"(?i)(PASS(WORD|PHRASE|WD)?|SECRET|TOKEN|(ACCESS|API|PRIVATE|SECRET)_?KEY)$"
_SHORTEST: Final = 10  # a shorter one, such as "postgres", is there by chance


def warn_of_secrets(context: Context, path: str, data: bytes) -> None:
    text = data.decode()
    for name, value in sorted(context.env.items()):
        if len(value) >= _SHORTEST and re.search(_SECRET_NAME, name) and mask(text, [value]) != text:
            detail = (
                f"{path} holds the value of the environment variable {name}. If that is a secret, do not commit the "
                "file: declare a variable with sensitive=True, and set it with TF_VAR_NAME."
            )
            context.warn(warning("Secret in generated JSON", detail))
