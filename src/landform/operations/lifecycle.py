"""Plan, apply and import: each gathers what the engine needs, and runs it."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from landform.addresses.parse import parse_instance
from landform.config.inputs import Inputs, explicit_names
from landform.config.loader import load_module
from landform.config.model import Config, Module
from landform.diagnostics import ConfigError, Range, StalePlanError, warning
from landform.engine.evaluate.variables import settle_variable
from landform.operations.phase import open_phase
from landform.operations.plan_binding import check_belongs, origin_of
from landform.operations.policies import guarded, load_rules, reviewed
from landform.operations.saved_config import saved_config
from landform.operations.session import GivenValues, Session
from landform.plans.counts import Applied, count_deferred
from landform.plans.model import Action, Changeset, PlanOptions
from landform.state.model import Snapshot
from landform.values.marks import strip_marks
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.policy.rulebook import Rulebook
    from landform.storage.store import Store

_LARGE_PLAN: Final = 10_000  # changes


def plan(session: Session, options: PlanOptions, *, checked: bool = True) -> tuple[Changeset, Config]:
    """Unless it is `checked`, no rule sees it before its apply."""
    rules = load_rules(session, session.remembered_policy) if checked else None
    inputs = session.inputs()
    config = session.config(inputs)
    if not config.module.files and options.mode != "destroy":
        raise ConfigError(
            "No configuration files",
            "This directory has none, and a plan would destroy everything. If you mean that, use -destroy.",
        )
    return _plan(session, options, config, inputs, None, rules)


def plan_again(
    session: Session, options: PlanOptions, earlier: Changeset, config: Config | None
) -> tuple[Changeset, Config]:
    """A later round, with the files and variables of the one before: an edit made meanwhile was never reviewed."""
    config = config or saved_config(earlier, session.context)
    declared, variables = config.module.variables, _variables_for_apply(session, config, earlier)
    given = {name: each for name, each in variables.items() if each[0] != declared[name].default}
    return _plan(session, options, config, session.inputs(), given, load_rules(session, earlier.policy))


def _plan(
    session: Session,
    options: PlanOptions,
    config: Config,
    inputs: Inputs,
    given: GivenValues | None,
    rules: Rulebook | None,
) -> tuple[Changeset, Config]:
    from landform.engine.plan.planning import make_plan, timestamp_now

    with session.store("plan", config.module, inputs) as store:
        with session.context.timed("Read the state"):
            state = store.read()
        variables = session.variables(config.module, inputs) if given is None else given
        if given is None:
            _check_limits(session, config, state)
        reviewed_at = session.neighbours.timestamp if session.neighbours else None
        functions = session.functions(pure=True, plan_timestamp=reviewed_at or timestamp_now())
        with open_phase(session, config, state, functions) as phase, session.context.timed("Plan"):
            changeset = phase.perform(lambda: make_plan(phase.run, state, variables, options))
            changeset = reviewed(rules, phase, phase.run, changeset)
        origin = origin_of(session.context, store, config) if state.is_empty else None
        changeset = replace(
            changeset, backend=store.fingerprint, origin=origin, provider_versions=phase.provider_versions
        )
    if any(change.action is Action.DELETE for change in changeset.changes):
        from landform.plans.advice import advise

        for advice in advise(changeset):
            session.context.warn(advice)
    return changeset, config


def planned_root(session: Session, changeset: Changeset, config: Config | None) -> tuple[Module, Inputs]:
    """The plan's own files and variables, which name its backend."""
    context = session.context
    module = config.module if config else load_module(context.directory, ".", changeset.sources)
    return module, Inputs(changeset.variables, context.launch_directory)


def apply(session: Session, changeset: Changeset, config: Config | None) -> Applied:
    """Applies a plan under the lock. `config` is None for a plan that was loaded from a file."""
    from landform.engine.apply.applier import apply_plan
    from landform.operations.watching import WatchingRecorder

    changeset.refuse_preview()
    if len(changeset.changes) > _LARGE_PLAN:
        gc.collect()  # The plan's modules and their scopes refer to each other, and the apply makes its own.
    rules = load_rules(session, changeset.policy)
    saved, options = config is None, changeset.options
    if config is None:
        config = saved_config(changeset, session.context)
        _check_variables_agree(session, config, changeset)
        _check_limits(session, config, changeset.prior_state)
    variables = _variables_for_apply(session, config, changeset)
    functions = session.functions(plan_timestamp=changeset.timestamp)
    module, inputs = planned_root(session, changeset, config)
    with session.store("apply", module, inputs) as store:
        check_belongs(session.context, changeset, store, saved=saved)
        if saved and not store.codec.has_keys and _is_now_encrypted(session):
            raise StalePlanError("Saved plan is stale", "It was made before the state was to be encrypted. Plan again.")
        store.snapshots.reseal_copies()
        if store.codec.may_be_planted:  # so encryption is being turned on
            _warn_of_clear_copies(store)
        with open_phase(session, config, changeset.prior_state, functions, inputs) as phase:
            _check_provider_versions(changeset, phase.provider_versions)
            phase.echoes.add_changes(changeset.changes)
            run = guarded(rules, phase, phase.run, changeset)
            is_partial = bool(options.targets or options.excludes or options.mode in ("refresh-only", "invoke"))
            is_partial |= changeset.defers
            if changeset.invocations:
                # An action leaves no trace in the state. A new serial makes the plan stale, so it cannot run twice.
                store.overwrite(replace(state := store.read(), serial=state.serial + 1))
            recorder = WatchingRecorder(store, changeset.prior_state.copy(), phase.echoes, is_partial=is_partial)
            opening = session.profiler.timed_recorder(recorder) if session.profiler else recorder
            with session.context.timed("Apply"):
                applied = phase.perform(lambda: apply_plan(run, changeset, variables, opening))
    return replace(applied, deferred=count_deferred(changeset))


def _check_limits(session: Session, config: Config, state: Snapshot) -> None:
    if patterns := session.settings.parallelism_for:
        from landform.engine.graph.throttle import unmatched_limits

        for each in unmatched_limits(patterns, config, state):
            session.context.warn(each)


def _is_now_encrypted(session: Session) -> bool:
    encryption = session.encryption(runs_python=False)
    return bool(encryption and encryption.state and encryption.state.has_keys)


def _warn_of_clear_copies(store: Store) -> None:
    from landform.storage.resealing import left_in_clear

    if paths := left_in_clear(store.context.directory, store.workspace, store.backend):
        detail = "These are not this backend's, so they stay in clear. Delete them once you no longer need them:"
        store.warn(warning("Earlier states are not encrypted", "\n  - ".join([detail, *map(str, paths)])))


def _check_provider_versions(changeset: Changeset, provider_versions: dict[str, str]) -> None:
    for source, version in provider_versions.items():
        if changeset.provider_versions.get(source, version) != version:
            detail = (
                f"The plan was made with {source} {changeset.provider_versions[source]}, and {version} is installed."
            )
            raise ConfigError("Inconsistent dependency lock file", detail)


def _variables_for_apply(session: Session, config: Config, changeset: Changeset) -> GivenValues:
    """The plan's variables, and the ephemeral ones, which must be given again."""
    declared = config.module.variables
    variables: dict[str, tuple[Value, Range | None]] = {
        name: (each, None) for name, each in changeset.variables.items()
    }
    ephemeral = {name: each for name, each in declared.items() if each.ephemeral}
    if ephemeral:
        inputs = session.inputs()
        for name, variable in ephemeral.items():
            if given := inputs.value_of(variable):
                variables[name] = given
            elif name in changeset.ephemeral_variables and (answer := session.ask(variable)):
                variables[name] = answer
            elif name in changeset.ephemeral_variables:
                detail = f'"{name}" is ephemeral, so the plan does not hold its value. Set it again for the apply.'
                raise ConfigError("No value for required variable", detail, at=variable.range)
    return variables


def _check_variables_agree(session: Session, config: Config, changeset: Changeset) -> None:
    """Refuses an explicit variable that differs from the saved plan's, since the apply would ignore it."""
    inputs = session.inputs()
    for name in explicit_names(session.context, session.settings.assignments) & changeset.variables.keys():
        variable = config.module.variables[name]
        given = inputs.value_of(variable)
        planned = settle_variable(variable, changeset.variables[name])
        now = settle_variable(variable, *given) if given else planned
        newly_marked = now.deep_marks and not planned.deep_marks
        if strip_marks(now) != strip_marks(planned) or newly_marked:
            what = "without the sensitive mark on" if newly_marked else "with another value of"
            detail = f'The plan was made {what} "{name}". Plan again to change it.'
            raise ConfigError("Can't change variable when applying a saved plan", detail)


def import_object(session: Session, address: str, identifier: str) -> None:
    from landform.engine.importing import import_resource

    inputs = session.inputs()
    config = session.config(inputs)
    with session.store("import", config.module, inputs) as store:
        state, variables = store.read(), session.variables(config.module, inputs)
        with open_phase(session, config, state, session.functions()) as phase:
            phase.perform(lambda: import_resource(phase.run, state, variables, parse_instance(address), identifier))
        store.write(state)
