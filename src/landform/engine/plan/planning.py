"""A plan from start to finish: validate, rebind moved objects, walk, and check that the result can be applied."""

from __future__ import annotations

import time
from collections.abc import Iterator

from msgspec.structs import replace

from landform.addresses import InstanceAddress
from landform.diagnostics import ConfigError, Diagnostic, Error, did_you_mean, warning
from landform.engine.apply.steps import build_steps
from landform.engine.evaluate.conditions import Conditions
from landform.engine.evaluate.evaluator import GivenValues
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.evaluate.outputs import output_change, output_removal, store_output
from landform.engine.evaluate.run import Run
from landform.engine.evaluate.variables import settle_variable
from landform.engine.graph.builder import build_graph
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import OrphanNode, ResourceNode
from landform.engine.graph.targeting import Focus
from landform.engine.plan.builder import Ledger
from landform.engine.plan.normal import PlanWalk
from landform.engine.plan.orphans import add_orphans, resolve_legacy_providers
from landform.engine.plan.relevance import relevant_attributes
from landform.engine.providers.objects import schemas_of_state
from landform.engine.validate import ValidateWalk
from landform.plans.model import Action, Changeset, OutputChange, PlanFailed, PlanOptions, ResourceChange
from landform.plans.rules.moves import Move, Rebinding, declared_moves
from landform.state.model import CheckResult, Snapshot
from landform.values.marks import strip_marks


def timestamp_now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


async def make_plan(run: Run, stored: Snapshot, variables: GivenValues, options: PlanOptions) -> Changeset:
    _check_options(options)
    _check_variables(run, variables)
    graph = build_graph(run)
    await ValidateWalk(run, graph, before_plan=True).walk()

    state, moves = stored.copy(), declared_moves(run.config)
    resolve_legacy_providers(state, run.config)
    rebinding = Rebinding(state, run.config, moves)
    rebinding.run()
    add_orphans(graph, state)
    focus = Focus(graph, state, options)
    _check_moves_are_covered(rebinding, focus)

    walk = PlanWalk(run, graph, Ledger(state, rebinding.origins, refresh=options.refresh), variables, options, focus)
    walk.findings.add(*rebinding.warnings, *walk.removals.warnings())
    try:
        await walk.walk(_nodes_to_walk(graph, focus, options))
    except Error as error:
        raise PlanFailed(error.diagnostics, _partial(walk)) from None
    if errors := [error for move in moves for error in _still_declared(move, walk)]:
        raise Error(errors)
    for each in (*focus.warnings(), *_unmatched_replacements(walk)):
        run.warn(each)

    changeset = _changeset(walk, graph, variables)
    if any(change.action.deletes for change in changeset.changes):
        # An order that cannot be kept is found now, before anything is destroyed.
        build_steps(graph, changeset)
    return changeset


def _nodes_to_walk(graph: Graph, focus: Focus, options: PlanOptions) -> set[int] | None:
    """A destroy with no refresh is the way out of a broken configuration, so it evaluates only what blocks need."""
    if focus.nodes is None and options.mode == "destroy" and not options.refresh:
        return graph.dag.ancestors(node.id for node in graph.nodes() if isinstance(node, ResourceNode | OrphanNode))
    return focus.nodes


def _check_options(options: PlanOptions) -> None:
    if options.mode == "refresh-only" and not options.refresh:
        raise ConfigError(
            "Incompatible refresh options", "With -refresh-only and -refresh=false there is nothing to do."
        )
    if options.mode != "normal" and options.replace:
        raise ConfigError("Unsupported plan mode", "-replace cannot be used with -destroy or -refresh-only.")


def _check_variables(run: Run, variables: GivenValues) -> None:
    """All of them at once, whether or not this plan would come to need them."""
    errors: list[Diagnostic] = []
    for name, variable in run.config.module.variables.items():
        try:
            settle_variable(variable, *variables.get(name, (None, None)))
        except Error as error:
            errors += error.diagnostics
    if errors:
        raise Error(errors)


def _check_moves_are_covered(rebinding: Rebinding, focus: Focus) -> None:
    """The moved state is saved whole, so a plan that shows only part of a move would mislead."""
    ends = {end for move in rebinding.origins.items() for end in move if not focus.covers(end)}
    if ends:
        listed = "".join(f"\n  {address}" for address in sorted({str(end.whole) for end in ends}))
        raise ConfigError(
            "Moved resource instances excluded by targeting",
            f"A plan must include both addresses of each object that moves. Plan everything, or also include:{listed}",
        )


def _still_declared(move: Move, walk: PlanWalk) -> Iterator[Diagnostic]:
    for module in walk.modules.get(move.module, ()):
        if _declares(module, move):
            detail = f"{move.source} is still declared. Declare it as {move.destination} instead."
            yield from ConfigError("Moved object still exists", detail, at=move.range).diagnostics
            return


def _declares(module: ModuleValues, move: Move) -> bool:
    source, steps = move.source, move.source.module.steps
    for position, (name, key) in enumerate(steps, 1):
        if name not in module.calls:
            return False
        if position == len(steps) and source.resource is None and not move.is_of_one_instance:
            return True
        if key not in module.calls[name].instances:
            return False
        module = module.calls[name].instances[key]
    if source.resource is None:
        return True
    instances = module.resources.get(source.resource)
    return instances is not None and (not move.is_of_one_instance or source.key in instances.expansion.keys)


def _unmatched_replacements(walk: PlanWalk) -> Iterator[Diagnostic]:
    for pattern in walk.replacing.unmatched():
        siblings: list[InstanceAddress] = [c.address for c in walk.ledger.changes if pattern.contains(c.address)]
        hint = f" Name an instance, such as {siblings[0]}, or all with {pattern.text}[*]." if siblings else ""
        hint = hint or did_you_mean(pattern.text, (str(change.address) for change in walk.ledger.changes))
        yield warning("A -replace address matches nothing", f"No instance is called {pattern.text}.{hint}")


def _output_changes(walk: PlanWalk) -> list[OutputChange]:
    """Also brings the refreshed state's outputs up to date, where they are already known."""
    state, declared, evaluated = walk.state, walk.run.config.module.outputs, walk.root.outputs
    whole = walk.focus.nodes is None
    if walk.options.mode == "destroy":
        if walk.options.refresh and walk.ledger.changes:
            _refresh_outputs_before_destroy(walk)
        return [output_removal(name, each) for name, each in state.outputs.items() if whole]
    changes = [output_removal(name, each) for name, each in state.outputs.items() if name not in declared and whole]
    for name, value in evaluated.items():
        changes.append(output_change(declared[name], state.outputs.get(name), value))
        if value.is_wholly_known:
            store_output(state, declared[name], value)
    return changes


def _refresh_outputs_before_destroy(walk: PlanWalk) -> None:
    """An output takes no value from a tainted object, which no apply has finished."""
    graph, state = walk.graph, walk.state
    tainted = {slot.address.config for slot, stored, _ in state.objects() if stored.tainted}
    for name, value in walk.root.outputs.items():
        node = graph.outputs[(), name]
        if value.is_wholly_known and not (tainted and any(each.address in tainted for each in graph.upstream(node))):
            store_output(state, node.output, value)


def _checks(walk: PlanWalk) -> tuple[CheckResult, ...]:
    """A destroy tests nothing, and of what could be tested it has only the root outputs."""
    if walk.options.mode != "destroy":
        return walk.conditions.results()
    untested = Conditions(walk.graph.nodes())
    for name in walk.run.config.module.outputs if walk.focus.nodes is None else walk.root.outputs:
        untested.expect(walk.graph.outputs[(), name], [f"output.{name}"])
    return untested.results()


def _drift(walk: PlanWalk) -> list[ResourceChange]:
    """A move alone is shown with the changes, where a plan has any."""
    if walk.options.mode == "normal":
        return [change for change in walk.ledger.drift if change.action is not Action.NO_OP]
    return walk.ledger.drift if walk.options.mode == "refresh-only" else []


def _in_order(changes: list[ResourceChange]) -> list[ResourceChange]:
    return sorted(changes, key=lambda change: (change.address.order, change.deposed or ""))


def _changes(walk: PlanWalk) -> list[ResourceChange]:
    """The refresh before a destroy settles the moves, so its deletes have no previous address."""
    changes = _in_order(walk.ledger.changes)
    if walk.options.mode == "destroy" and walk.options.refresh:
        return [replace(change, moved_from=None) if change.moved_from else change for change in changes]
    return changes


def _partial(walk: PlanWalk) -> Changeset:
    return Changeset(
        options=walk.options,
        timestamp=timestamp_now(),
        changes=_changes(walk),
        drift=[],
        outputs=[],
        checks=(),
        prior_state=Snapshot(),
        schemas=walk.ledger.schemas,
        variables={},
    )


def _changeset(walk: PlanWalk, graph: Graph, variables: GivenValues) -> Changeset:
    ledger, run, declared = walk.ledger, walk.run, walk.run.config.module.variables
    values = {name: variables[name][0] if name in variables else each.default for name, each in declared.items()}
    return Changeset(
        options=walk.options,
        timestamp=run.functions.plan_timestamp or timestamp_now(),
        changes=_changes(walk),
        drift=_in_order(_drift(walk)),
        outputs=sorted(_output_changes(walk), key=lambda change: change.name),
        checks=_checks(walk),
        prior_state=walk.state,
        schemas=schemas_of_state(walk.state, run.providers) | ledger.schemas,
        variables={
            name: strip_marks(value) for name, value in values.items() if value and not declared[name].ephemeral
        },
        ephemeral_variables=tuple(name for name in variables if declared[name].ephemeral),
        dependencies=graph.nearest_dependencies(),
        relevant=relevant_attributes(graph, ledger.changes),
        sources=run.config.sources,
        module_directories={".".join(each.path): each.module.directory for each in run.config.walk()},
        workspace=run.workspace,
    )
