"""The report of an estate's plan, in each format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Raw, json, to_builtins

from landform.diagnostics import ConfigError
from landform.estate.graph import Graph
from landform.estate.jobs import Job
from landform.estate.result_json import results_json
from landform.estate.tasks import StackResult
from landform.render.estate.overview import Overview, StackView
from landform.render.paint import Painter
from landform.workspace.results import Plan, changeset_of

Results = Mapping[str, StackResult]
Preview = Callable[[str], Plan | None]


def plan_report(
    job: Job, results: Results, preview: Preview, format: str, *, colour: bool, show_sensitive: bool
) -> str:
    views = [_view(job, each, preview) for each in results.values()]
    if format == "text":
        from landform.render.estate.text import estate_text

        return estate_text(views, Painter(colour), reveal=show_sensitive)
    if format == "markdown":
        from landform.render.estate.markdown import estate_markdown

        return estate_markdown(views)
    if format == "html":
        from landform.render.estate.html import estate_html

        return estate_html(views)
    if format == "json":
        return json.encode(_plan_json(job.graph, results, preview, Overview(views, Painter(), reveal=True))).decode()
    raise ConfigError("Unsupported format", 'A plan is rendered as "text", "markdown", "html" or "json".')


def _view(job: Job, result: StackResult, preview: Preview) -> StackView:
    """Most stacks are unchanged, and their previews are decoded only to count what was not read."""
    name, is_changed, counts_unread = result.name, result.status == "planned", job.task.refresh == "changed"
    plan = preview(name) if is_changed or counts_unread else None
    changeset = changeset_of(plan) if plan and is_changed else None
    unread = plan.unread if plan and counts_unread else 0
    return StackView(
        name, job.graph.upstreams[name], result.status, changeset, result.reason, result.diagnostics, unread
    )


def _plan_json(graph: Graph, results: Results, preview: Preview, overview: Overview) -> dict[str, Any]:
    document = results_json(results)
    stacks = document.pop("stacks")
    for each in stacks:
        plan = preview(each["name"])
        # As it is, since decoding it would round long numbers.
        each |= {"path": graph.by_name[each["name"]].path, "plan": plan and Raw(plan.render("json"))}
    lost = [
        {"stack": each.stack, "address": str(each.change.address), "deposed": each.change.deposed}
        | {"action": each.change.action, "reason": each.why}
        for each in (*overview.destroyed, *overview.forgotten)
    ]
    edges = [to_builtins(each) for each in graph.edges if each.downstream in results]
    if overview.unread:
        document["unread"] = overview.unread
    return document | {"has_changes": bool(overview.plans), "destructive": lost, "stacks": stacks, "edges": edges}
