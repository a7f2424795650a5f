"""Runs rules on changes, invocations and whole plans, and turns how each run ends into findings."""

from __future__ import annotations

from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator, Sequence
from threading import current_thread, main_thread
from typing import TypeVar

from msgspec.structs import replace

from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, ResourceChange
from landform.plans.policy import Finding, Verdict
from landform.plans.public import ActionInvocation, Change, public_change, public_invocation
from landform.policy.censor import Censor
from landform.policy.rulebook import Rulebook
from landform.policy.rules import Deny, Kind, Remark, Remarks, Rule, WholePlan, current_remarks
from landform.policy.watching import Watch
from landform.values.marks import mark_paths, marked_paths
from landform.values.value import MARKS, SENSITIVE, Value

T = TypeVar("T")
Subject = ResourceChange | PlannedInvocation


class Judge:
    """The findings have no `at`. The message of one that waits is the name of the unknown."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self.plan_rules = [rule for rule in rulebook.rules if rule._kind == "plan"]
        self._chosen: dict[tuple[Kind, str], list[Rule]] = {}
        self._privy: set[Rule] = set()  # they have read a secret, and may have kept it for a later run

    def change(self, change: ResourceChange) -> Iterator[Finding]:
        rules = self._rules("change", change.address.resource.type)
        if rules and (events := _events(change)):
            expose = _exposer_of_change(change)
            for rule in rules:
                if not events.isdisjoint(rule._events):
                    yield from self._run(rule, expose(watch := Watch()), watch, [str(change.address)])

    def invocation(self, invocation: PlannedInvocation) -> Iterator[Finding]:
        for rule in self._rules("invocation", invocation.address.resource.type):
            shown = _exposer_of_invocation(invocation)(watch := Watch())
            yield from self._run(rule, shown, watch, [str(invocation.address)])

    def plan(
        self, changes: Sequence[ResourceChange], invocations: Sequence[PlannedInvocation], workspace: str, mode: str
    ) -> Iterator[Finding]:
        for rule in self.plan_rules:
            yield from self.plan_by(rule, changes, invocations, workspace, mode)[0]

    def plan_by(
        self,
        rule: Rule,
        changes: Iterable[ResourceChange],
        invocations: Collection[PlannedInvocation],
        workspace: str,
        mode: str,
    ) -> tuple[list[Finding], Subject | None]:
        """What the rule finds, and what it waits for."""
        changes, watch = [each for each in changes if _events(each)], Watch()
        owners: list[Subject] = []  # of each value that the watch has

        def expose(subject: Subject, exposer: Callable[[Watch], T]) -> T:
            shown = exposer(watch)
            owners.extend([subject] * (len(watch.values) - len(owners)))
            return shown

        whole = WholePlan(
            changes=[expose(each, _exposer_of_change(each)) for each in changes],
            invocations=[expose(each, _exposer_of_invocation(each)) for each in invocations],
            workspace=workspace,
            mode=mode,
        )
        found = self._run(rule, whole, watch, [str(each.address) for each in owners])
        if not watch.unknown:
            return found, None
        awaited = owners[watch.unknown_in]
        return [replace(each, address=str(awaited.address)) for each in found], awaited

    def _rules(self, kind: Kind, type_name: str) -> list[Rule]:
        if (kind, type_name) not in self._chosen:
            rules = self._rulebook.rules
            self._chosen[kind, type_name] = [each for each in rules if each._kind == kind and each._covers(type_name)]
        return self._chosen[kind, type_name]

    def _run(self, rule: Rule, subject: object, watch: Watch, addresses: list[str]) -> list[Finding]:
        remarks = Remarks()
        denial, fault = self._call(rule, subject, remarks)
        if watch.has_read_secret:
            self._privy.add(rule)
        watch.has_read_secret = rule in self._privy
        if not (denial or fault or watch.unknown or remarks.warnings):
            return []
        censor, known = Censor(watch, self._rulebook.words, addresses), set(addresses)
        own: list[str | None] = [None if rule._kind == "plan" else addresses[0]]
        rule_at = self._rulebook.place(rule)

        def findings(verdict: Verdict, message: str, about: Sequence[str] = ()) -> list[Finding]:
            subjects = [each for each in about if each in known] or own
            return [
                Finding(verdict=verdict, rule=rule.name, rule_at=rule_at, message=message, address=each)
                for each in subjects
            ]

        if watch.unknown:
            return findings("waiting", watch.unknown)
        found = [one for each in remarks.warnings for one in findings("warned", censor(each.message), each.addresses)]
        if denial:
            found += findings("denied", censor(denial.message), denial.addresses)
        elif fault:
            what, said = fault
            hidden = " Its text is not shown, since the rule had read a sensitive value."
            ending = "." if not said else f".{hidden}" if watch.has_read_secret else f": {censor(said)}"
            found += findings("denied", f"The rule {what}{ending}")
        return found

    def _call(self, rule: Rule, subject: object, remarks: Remarks) -> tuple[Remark | None, tuple[str, str] | None]:
        """Its denial, or else what went wrong: in our words, and in those of its exception."""
        token = current_remarks.set(remarks)
        try:
            result = rule._function(subject)
        except Deny as denial:
            return denial._remark, None
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and current_thread() is main_thread():
                raise
            place = self._rulebook.place_of_error(rule, error)
            return None, (f"crashed at {place} with {type(error).__name__}", _text_of(error))
        finally:
            current_remarks.reset(token)
        if isinstance(result, Coroutine):
            result.close()
        if any(each.__traceback__ is None for each in remarks.denials):
            return None, ("made a Deny, and did not raise it", "")
        if result is not None:
            return None, (f"returned a {type(result).__name__}. It passes by returning nothing, or raises Deny", "")
        return None, None


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:  # as when it holds an unknown
        return ""


def _events(change: ResourceChange) -> set[str]:
    if change.address.resource.mode != "managed":
        return set()
    action = change.action
    events = {
        "create": action.creates,
        "update": action is Action.UPDATE,
        "delete": action.deletes,
        "forget": action.forgets,
        "import": change.importing is not None,
        "move": change.moved_from is not None,
    }
    return {name for name, happens in events.items() if happens}


def _exposer_of_change(change: ResourceChange) -> Callable[[Watch], Change]:
    public = public_change(change, change)
    before, after = _hidden_like(change.before, change.after), _hidden_like(change.after, change.before)
    return lambda watch: replace(public, before=watch.expose(before, "before"), after=watch.expose(after, "after"))


def _exposer_of_invocation(invocation: PlannedInvocation) -> Callable[[Watch], ActionInvocation]:
    public = public_invocation(invocation)
    return lambda watch: replace(public, config=watch.expose(invocation.config, "config"))


def _hidden_like(value: Value, other: Value) -> Value:
    """As in the plan's text, what is secret on one side is hidden on both."""
    return mark_paths(value, marked_paths(other, MARKS), SENSITIVE) if other.deep_marks and not value.is_null else value
