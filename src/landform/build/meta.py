"""Meta-arguments: conditions, lifecycle, provisioners, and the addresses that they name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final, Literal, TypeVar

from landform.build.bodies import untyped_section
from landform.build.checking import checked, literal, undecided
from landform.build.loops import check_bound
from landform.build.mistakes import NAME, check_name, mistake
from landform.build.nodes import Node, Section, Word, present
from landform.build.refs import Ref
from landform.build.shapes import BOOL, STRING
from landform.build.terms import Term

T = TypeVar("T")

_QUOTED: Final = r'"(?:(?![$%]\{)[^"\\\n]|\\[^$%])*"'  # with no template in it
# A name, and then attributes and keys. A key may be an expression with keys of its own.
_TRAVERSAL: Final = rf"{NAME}(?:\.{NAME})*(?:\[.+\](?:\.{NAME})*)?"
_CONSTANT_TRAVERSAL: Final = rf"{NAME}(?:\.{NAME}|\[(?:[0-9]+|{_QUOTED})\])*"


class Condition:
    """A validation, precondition, postcondition or assertion."""

    __slots__ = ("_section",)

    def __init__(self, condition: Ref[bool], error_message: str | Ref[str]) -> None:
        self._section = present(
            condition=undecided(condition),
            error_message=checked(error_message, STRING, "The message"),
        )


class ActionTrigger:
    """Invokes actions around a change of a resource."""

    __slots__ = ("_section",)

    def __init__(
        self,
        events: Sequence[str],
        actions: Sequence[Ref[Any]],
        *,
        condition: Ref[bool] | None = None,
        on_failure: str | None = None,
    ) -> None:
        self._section = present(
            events=[Word(check_name(each, "event")) for each in listed(events, str, "events")],
            actions=addresses(actions, "actions"),
            condition=None if condition is None else undecided(condition),
            on_failure=on_failure and Word(check_name(on_failure, "on_failure")),
        )


class Lifecycle:
    """The `lifecycle` block. In `ignore_changes`, write names such as "tags", or attributes of `self`."""

    __slots__ = ("_section",)

    def __init__(
        self,
        *,
        create_before_destroy: bool | None = None,
        prevent_destroy: bool | Ref[bool] | None = None,
        destroy: bool | None = None,
        enabled: bool | Ref[bool] | None = None,
        ignore_changes: Literal["all"] | Sequence[str | Ref[Any]] = (),
        replace_triggered_by: Sequence[str | Ref[Any]] = (),
        preconditions: Sequence[Condition] = (),
        postconditions: Sequence[Condition] = (),
        action_triggers: Sequence[ActionTrigger] = (),
    ) -> None:
        self._section = present(
            create_before_destroy=literal(create_before_destroy, BOOL, "create_before_destroy"),
            prevent_destroy=checked(prevent_destroy, BOOL, "prevent_destroy"),
            destroy=literal(destroy, BOOL, "destroy"),
            enabled=checked(enabled, BOOL, "enabled"),
            ignore_changes=_ignored(ignore_changes),
            replace_triggered_by=addresses(replace_triggered_by, "replace_triggered_by"),
            precondition=conditions(preconditions, "preconditions"),
            postcondition=conditions(postconditions, "postconditions"),
            action_trigger=[each._section for each in listed(action_triggers, ActionTrigger, "action_triggers")],
        )


class Provisioner:
    """A provisioner of the type "local-exec", "remote-exec" or "file", with its own arguments."""

    __slots__ = ("_section",)

    def __init__(
        self,
        type: str,
        /,
        *,
        when: Literal["create", "destroy"] | None = None,
        on_failure: Literal["fail", "continue"] | None = None,
        connection: Mapping[str, object] | None = None,
        **arguments: object,
    ) -> None:
        body = present(
            when=_choice(when, "when", "create", "destroy"),
            on_failure=_choice(on_failure, "on_failure", "fail", "continue"),
            connection=connection_block(connection),
        )
        body.extend(untyped_section(arguments))
        self._section = Section({check_name(type, "provisioner"): body})


def connection_block(settings: object) -> Node:
    if settings is not None and not isinstance(settings, Mapping):
        raise mistake("Incorrect value type", "connection must be a dict.")
    return None if settings is None else untyped_section(settings)


def conditions(given: object, what: str) -> list[Node]:
    return [each._section for each in listed(given, Condition, what)]


def provisioner_blocks(given: object) -> list[Node]:
    return [each._section for each in listed(given, Provisioner, "provisioners")]


def listed(given: object, of: type[T], what: str) -> list[T]:
    if not isinstance(given, Sequence) or isinstance(given, str) or not all(isinstance(each, of) for each in given):
        raise mistake("Incorrect value type", f"{what} must be a list{'' if of is object else f' of {of.__name__}'}.")
    return list(given)


def address(target: object, what: str) -> Word:
    """Where the JSON syntax takes a bare address. A string is one as it stands, and so has constant keys."""
    node = checked(target, what=what) if isinstance(target, str | Ref) else None
    check_bound(node)
    if isinstance(node, Term) and node.atomic and re.fullmatch(_TRAVERSAL, node.text):
        return Word(node.text)
    if isinstance(node, str) and re.fullmatch(_CONSTANT_TRAVERSAL, node):
        return Word(node)
    raise mistake("Invalid address", f'{what} takes a reference to a block, or an address such as "aws_vpc.main".')


def addresses(targets: object, what: str) -> list[Word]:
    return [address(each, what) for each in listed(targets, object, what)]


def _ignored(given: Iterable[object]) -> Node:
    if isinstance(given, str) and given == "all":
        return Word("all")
    paths = []
    for each in listed(given, object, "ignore_changes"):
        path = address(each, "ignore_changes")
        if isinstance(each, Ref) and not path.startswith("self."):
            detail = "Write lifecycle=lambda self: Lifecycle(ignore_changes=[self.tags]), or give names as strings."
            raise mistake("Invalid ignore_changes", detail)
        paths.append(Word(path.removeprefix("self.")) if isinstance(each, Ref) else path)
    return paths


def _choice(given: str | None, what: str, *choices: str) -> Word | None:
    if given is not None and given not in choices:
        raise mistake(f"Invalid {what}", f"Write {' or '.join(map(repr, choices))}.")
    return None if given is None else Word(given)
