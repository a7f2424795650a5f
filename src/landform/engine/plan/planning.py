"""A plan from start to finish: validate, rebind moved objects, walk, and check that the result can be applied."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from landform.diagnostics import ConfigError, Diagnostic, Error, Speller, warning
from landform.engine.evaluate.constants import constant_locals
from landform.engine.evaluate.evaluator import Evaluator
from landform.engine.evaluate.run import Run
from landform.engine.evaluate.variables import GivenValues, settle_variable
from landform.engine.file_reads import FileLog
from landform.engine.graph import deprecations
from landform.engine.graph.targeting import Targeting
from landform.engine.plan.builder import PlanBuilder
from landform.engine.plan.context import PlanContext
from landform.engine.plan.destroy import DestroyPlanner
from landform.engine.plan.moves import check_moves_are_targeted, check_sources_are_undeclared
from landform.engine.plan.normal import NormalPlanner
from landform.engine.plan.orphans import add_orphans, resolve_legacy_providers
from landform.engine.plan.planner import Planner
from landform.engine.plan.refresh_only import RefreshOnlyPlanner
from landform.engine.plan.relevance import relevant_attributes
from landform.engine.plan.walk import PlanWalk
from landform.engine.providers.objects import schemas_of_state
from landform.engine.validate import validate_before_plan
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Changeset, PlanFailed, PlanMode, PlanOptions, ResourceChange
from landform.plans.rules.moves import Rebinding, declared_moves
from landform.state.dependencies import follow_moves
from landform.state.model import Snapshot

if TYPE_CHECKING:
    from landform.engine.plan.deferrals import Hindsight

_PLANNERS: Final[Mapping[PlanMode, type[Planner]]] = {
    "normal": NormalPlanner,
    "destroy": DestroyPlanner,
    "refresh-only": RefreshOnlyPlanner,
    "invoke": RefreshOnlyPlanner,  # The walk adds the action.
}


def timestamp_now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


async def make_plan(
    run: Run, stored: Snapshot, variables: GivenValues, options: PlanOptions, hindsight: Hindsight | None = None
) -> Changeset:
    _check_options(options)
    _check_variables(run, variables)
    graph = run.graph()
    reported = await validate_before_plan(run, graph)

    state, moves = stored.copy(), declared_moves(run.config)
    resolve_legacy_providers(state, run.config)
    rebinding = Rebinding(state, run.config, moves)
    rebinding.run()
    follow_moves(state, rebinding.origins)
    add_orphans(graph, state)
    targeting = Targeting(graph, state, options)
    check_moves_are_targeted(rebinding.origins, targeting)

    mode, files = _PLANNERS[options.mode], FileLog(run.functions)
    noting_files = replace(run, functions=replace(run.functions, on_file_read=files.note))
    strictness = mode.strictness
    if options.allow_deferral:
        strictness = replace(strictness, allows_unknown_expansion=True, defers=True)
    evaluator = Evaluator(noting_files, graph, state, variables, strictness, reported=reported)
    context = PlanContext(noting_files, graph, options, targeting, PlanBuilder(state, rebinding.origins), evaluator)
    planner = mode(context)
    evaluator.findings.add(*rebinding.warnings, *context.removals.warnings())
    if options.allow_deferral:
        from landform.engine.plan.deferrals import Deferrals
        from landform.engine.plan.deferring_walk import DeferringWalk
        from landform.engine.plan.waiting import Waiting

        deferrals = Deferrals(context, hindsight)
        waiting = Waiting(context, rebinding, deferrals)
        walk: PlanWalk = DeferringWalk(context, planner, deferrals)
    else:
        waiting, walk = None, PlanWalk(context, planner)
    try:
        await walk.run(files)
    except Error as error:
        raise PlanFailed(error.diagnostics, _partial(context, planner)) from None
    if waiting and (hindsight := waiting.second_thoughts()):
        return await make_plan(run, stored, variables, options, hindsight)
    check_sources_are_undeclared(moves, run.config, evaluator.modules)
    for each in (*targeting.warnings(), *_unmatched_replacements(context), *(waiting.warnings() if waiting else ())):
        run.warn(each)
    blocks = (node.block for node in graph.resources.values())
    if options.mode == "normal" and any(each.deletes_first_at or each.replace_triggered_by for each in blocks):
        from landform.engine.plan.surprises import surprises

        for each in surprises(context):
            run.warn(each)
    if context.builder.unread_blocks:
        from landform.engine.plan.unread import doubtful_replacements

        for each in doubtful_replacements(context):
            run.warn(each)

    changeset = replace(_changeset(context, planner, variables), files=files.result(graph))
    if waiting:
        changeset = waiting.settle(changeset, stored)
    if changeset.invocations or any(change.action.deletes for change in changeset.changes):
        from landform.engine.apply.steps import build_steps

        # An order that cannot be kept is found now, before anything is destroyed.
        build_steps(graph, changeset)
    return changeset


def _check_options(options: PlanOptions) -> None:
    if options.mode == "refresh-only" and not options.refresh:
        raise ConfigError(
            "Incompatible refresh options", "With -refresh-only and -refresh=false there is nothing to do."
        )
    if options.mode == "refresh-only" and options.refresh == "changed":
        detail = "A refresh-only plan changes no object, so -refresh=changed would read none."
        raise ConfigError("Incompatible refresh options", detail)
    if options.invoke and (options.replace or options.excludes or options.generate_config or options.allow_deferral):
        detail = "-invoke cannot be used with -replace, -exclude, -generate-config-out or -allow-deferral."
        raise ConfigError("Incompatible plan options", detail)
    if options.mode != "normal" and options.replace:
        raise ConfigError("Unsupported plan mode", "-replace cannot be used with -destroy or -refresh-only.")


def _check_variables(run: Run, variables: GivenValues) -> None:
    """Reports every missing or ill-typed root variable at once, even one that this plan would not use."""
    for each in deprecations.shown(run.config, deprecations.of_inputs(run.config, variables), run.deprecations):
        run.warn(each)
    errors: list[Diagnostic] = []
    for name, variable in run.config.module.variables.items():
        try:
            settle_variable(variable, *variables.get(name, (None, None)))
        except Error as error:
            errors += error.diagnostics
    if errors:
        raise Error(errors)


def _unmatched_replacements(context: PlanContext) -> Iterator[Diagnostic]:
    if not (unmatched := context.replacing.unmatched()):
        return
    planned = [change.address for change in context.builder.changes]
    siblings = {pattern: address for address in reversed(planned) for pattern in context.replacing.containing(address)}
    speller = Speller(map(str, planned))
    for pattern in unmatched:
        sibling = siblings.get(pattern)
        hint = f" Name an instance, such as {sibling}, or all with {pattern.text}[*]." if sibling else ""
        hint = hint or speller.did_you_mean(pattern.text)
        yield warning("A -replace address matches nothing", f"No instance is called {pattern.text}.{hint}")


def _in_order(changes: Iterable[ResourceChange]) -> tuple[ResourceChange, ...]:
    return tuple(sorted(changes, key=lambda change: (change.address.order, change.deposed or "")))


def _by_caller(invocations: Iterable[PlannedInvocation]) -> tuple[PlannedInvocation, ...]:
    """A caller's triggered actions stay in the order in which they were planned."""
    by_action = sorted(invocations, key=lambda each: () if each.occasion else each.address.order)
    return tuple(sorted(by_action, key=lambda each: each.caller.order if each.caller else ()))


def _partial(context: PlanContext, planner: Planner) -> Changeset:
    return Changeset(
        options=context.options,
        timestamp=timestamp_now(),
        changes=_in_order(planner.changes()),
        drift=(),
        outputs=(),
        checks=(),
        prior_state=Snapshot(),
        schemas=context.builder.schemas,
        variables={},
    )


def _changeset(context: PlanContext, planner: Planner, variables: GivenValues) -> Changeset:
    run, builder, declared = context.run, context.builder, context.run.config.module.variables
    values = {name: variables[name][0] if name in variables else each.default for name, each in declared.items()}
    return Changeset(
        options=context.options,
        timestamp=run.functions.plan_timestamp or timestamp_now(),
        changes=_in_order(planner.changes()),
        invocations=_by_caller(builder.invocations),
        drift=_in_order(planner.drift()),
        outputs=tuple(sorted(planner.outputs(), key=lambda change: change.name)),
        checks=planner.checks(),
        prior_state=builder.state,
        schemas=schemas_of_state(builder.state, run.providers) | builder.schemas,
        variables={name: value for name, value in values.items() if value and not declared[name].ephemeral},
        ephemeral_variables=tuple(name for name in variables if declared[name].ephemeral),
        dependencies=context.graph.nearest_dependencies(),
        relevant=relevant_attributes(context.graph, builder.changes),
        sources=run.config.sources,
        module_directories={".".join(each.path): each.module.directory for each in run.config.walk()},
        workspace=run.workspace,
        unread=builder.unread,
        constant_locals=constant_locals(context.graph, context.evaluator.modules),
    )
