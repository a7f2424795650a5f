"""Reads a scenario. The format is described in tests/conformance/scenarios/README.md."""

import hashlib
import re
import shlex
from typing import NamedTuple


class Failure(Exception):
    """A step did not do what the scenario says it does."""


class Step(NamedTuple):
    text: str
    words: list[str]
    status: int


class Scenario(NamedTuple):
    steps: list[Step]
    files: dict[str, bytes]

    @property
    def digest(self) -> str:
        """Of everything but the comments above the files."""
        return hashlib.sha256(ascii(([step.text for step in self.steps], self.files)).encode()).hexdigest()[:16]


def parse(source: str) -> Scenario:
    script, *sections = re.split(r"(?m)^-- (.+?)(?: \((.+)\))? --\n", source)
    steps = []
    for line in script.splitlines():
        if match := re.fullmatch(r"\$ (?:(!)(?:(\d+)|~)? )?([^!\s].*)", line):
            words, status = shlex.split(match[3]), int(match[2] or bool(match[1]))
            if words[0] == "deploy":
                steps.append(Step(f"{line}  (plan)", ["plan", *words[1:]], 0))
                line, words = f"{line}  (apply)", ["apply", "tfplan"]
            steps.append(Step(line, words, status))
        elif line and not line.startswith("#"):
            raise Failure(f"neither a comment nor a step: {line}")
    if not steps:
        raise Failure("no steps")
    files = {}
    for name, listed, text in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        flags = set((listed or "").split())
        if flags - {"noeol", "crlf", "bom"}:
            raise Failure(f"unknown flag on {name}: {listed}")
        text = text.removesuffix("\n") if "noeol" in flags else text
        text = text.replace("\n", "\r\n") if "crlf" in flags else text
        files[name] = text.encode("utf-8-sig" if "bom" in flags else "utf-8")
    return Scenario(steps, files)
