"""A plan as one self-contained page. The page gets only the text of the terminal view, so it holds no hidden value."""

from __future__ import annotations

from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from graphlib import TopologicalSorter
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from msgspec import Struct, json

from landform.plans.advice import advise
from landform.plans.model import Action, Changeset, ResourceChange
from landform.render import wording
from landform.render.findings import findings_of, grouped
from landform.render.invocations import why
from landform.render.paint import Painter
from landform.render.plan import PlanText, drift_heading
from landform.render.recap import losses


class Entry(Struct):
    kind: str
    address: str
    note: str
    diff: str  # with the terminal's colour codes, which no value can contain
    block: str = ""  # its node in the graph
    stack: str = ""


class Banner(Struct):
    """Stands above the changes, whatever the filter."""

    kind: str
    title: str
    text: str
    open: bool = False


class _Node(Struct):
    block: str
    needs: list[str]


def plan_html(changeset: Changeset) -> str:
    plan = PlanText(changeset, Painter(colour=True))
    changed = {str(change.address.config) for change in plan.changes}
    banners = [
        Banner(kind, title, "\n".join(lines), open=True) for kind, title, lines in grouped(findings_of(changeset))
    ]
    banners += [Banner("advice", each.summary, each.detail) for each in advise(changeset)]
    return page(plan.summary, about(changeset), banners, entries(plan), graph(changeset.dependencies, changed), "block")


def page(summary: str, facts: str, banners: list[Banner], cards: list[Entry], nodes: list[_Node], unit: str) -> str:
    """`unit` is what a node of the graph stands for."""
    data = {"entries": cards, "graph": nodes, "banners": banners, "unit": unit}
    assets = files(__package__) / "page"
    style, script = ((assets / name).read_text("utf-8") for name in ("plan.css", "plan.js"))
    return Template((assets / "plan.html").read_text("utf-8")).substitute(
        summary=escape(summary),
        about=escape(facts),
        # Without "<", the data cannot end the element that holds it.
        data=json.encode(data).decode().replace("<", "\\u003c"),
        style=style,
        script=script,
        style_hash=_digest(style),
        script_hash=_digest(script),
    )


def _digest(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()


def about(changeset: Changeset, subject: str = "") -> str:
    options = changeset.options
    facts = [subject or f"Workspace {changeset.workspace}", f"planned {changeset.timestamp}"]
    mode = f"-invoke={options.invoke}" if options.invoke else f"-{options.mode}"
    facts += [mode] * (options.mode != "normal")
    facts += [f"-refresh={options.refresh or 'false'}"] * (options.refresh is not True)
    facts += [f"-target={each}" for each in options.targets] + [f"-exclude={each}" for each in options.excludes]
    return " · ".join(facts)


def _kind(change: ResourceChange) -> str:
    if change.action is Action.NO_OP:
        return "move" if change.moved_from else "import"
    return "replace" if change.action.replaces else "destroy" if change.action.deletes else change.action.value


def entries(plan: PlanText) -> list[Entry]:
    """The page's entry for each change, with destroyed objects first."""
    causes = {change.slot: cause for change, cause in losses(plan.changeset)}
    found = [
        Entry(
            _kind(change),
            str(change.slot),
            causes.get(change.slot) or "; ".join(wording.notes(change)),
            plan.change_text(change),
            str(change.address.config),
        )
        for change in sorted(plan.changes, key=lambda change: not change.action.deletes)
    ]
    found += [
        Entry("invoke", str(each.address), why(each), plan.invocations.text(each))
        for each in plan.changeset.invocations
    ]
    if plan.changeset.defers:
        deferred, kept = plan.deferrals, "it keeps its stored value until a later round"
        found += [
            Entry("deferred", e.address, "; ".join(deferred.notes(e)), deferred.text(e)) for e in deferred.entries
        ]
        found += [Entry("deferred", f"output.{name}", kept, "") for name in plan.changeset.deferred_outputs]
    found += [Entry("drift", *drift_heading(change), plan.drift_text(change)) for change in plan.drift]
    return found + [Entry("output", f"output.{each.name}", "", plan.output_text(each)) for each in plan.outputs]


def graph(dependencies: Mapping[str, Collection[str]], changed: set[str]) -> list[_Node]:
    """The changed blocks and the unchanged ones between them, each after those that it needs."""
    dependents = defaultdict(list)
    for block, needs in dependencies.items():
        for each in needs:
            dependents[each].append(block)
    kept = _reachable(changed, dependencies) & _reachable(changed, dependents)
    edges = {block: [each for each in dependencies.get(block, ()) if each in kept] for block in sorted(kept)}
    return [_Node(block, edges[block]) for block in TopologicalSorter(edges).static_order()]


def _reachable(starts: set[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    seen, waiting = set(starts), list(starts)
    while waiting:
        fresh = set(edges.get(waiting.pop(), ())) - seen
        seen |= fresh
        waiting += fresh
    return seen
