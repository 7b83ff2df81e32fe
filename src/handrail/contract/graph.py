"""A workflow as plain nodes and edges, and as Mermaid."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from handrail.contract import model
from handrail.contract.model import Lanes, Step, Workflow

Kind = Literal["agent", "command", "question", "for_each", "parallel", "uses", "bring"]


class Edge(Struct, frozen=True):
    source: str  # a node's id
    target: str  # a node's id, `end` (of the lane) or `fail`
    by: Literal["order", "next", "on_failure"]  # `order`: it was skipped, or no route matched
    index: int | None = None  # among the step's routes, as in the `Routed` event
    when: str | None = None
    max: int | None = None


class Node(Struct, frozen=True):
    id: str  # a step's address without lane keys: `each.fix`
    name: str
    kind: Kind
    role: str | None
    when: str | None
    gates: tuple[str, ...]
    lanes: (
        "tuple[Graph, ...]"  # one for a fan-out or a used contract, and one a step for a parallel
    )


class Graph(Struct, frozen=True):
    """One line of steps. It starts at its first node."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


def graph(workflow: Workflow) -> Graph:
    return line_graph(workflow.steps)


def line_graph(steps: tuple[Step, ...], prefix: str = "") -> Graph:
    return Graph(tuple(_node(step, prefix + step.id) for step in steps), (*_edges(steps, prefix),))


def _edges(steps: tuple[Step, ...], prefix: str) -> Iterator[Edge]:
    ids = {step.id: prefix + step.id for step in steps}
    for step, following in zip(steps, [*ids.values(), "end"][1:], strict=True):
        for by in ("next", "on_failure"):
            for index, route in enumerate(getattr(step, by)):
                target, when = ids.get(route.to, route.to), route.when and route.when.source
                yield Edge(ids[step.id], target, by, index, when, route.max)
        if step.when or all(route.when for route in step.next):
            yield Edge(ids[step.id], following, "order")


def reachable(steps: tuple[Step, ...]) -> dict[str, set[str]]:
    """For each step of one line, the steps that can come after it."""
    targets: dict[str, list[str]] = {step.id: [] for step in steps}
    for edge in _edges(steps, ""):
        if edge.target in targets:
            targets[edge.source].append(edge.target)
    after: dict[str, set[str]] = {}
    for start in reversed(targets):
        found, todo = set[str](), list(targets[start])
        for name in todo:
            if name not in found:
                found |= {name, *after.get(name, ())}
                todo += () if name in after else targets[name]
        after[start] = found
    return after


def step_names(steps: tuple[Step, ...], prefix: str = "") -> list[str]:
    """Every step's address without lane keys, judges too."""
    names = []
    for step in steps:
        names += [prefix + each.id for each in (step, *model.judges_of(step))]
        names += step_names(model.inner_steps(step), f"{prefix}{step.id}.")
    return names


def all_edges(graph: Graph) -> Iterator[Edge]:
    """Those inside lanes too."""
    yield from graph.edges
    yield from (edge for node in graph.nodes for lane in node.lanes for edge in all_edges(lane))


def _node(step: Step, id: str) -> Node:
    work, role, lanes = step.work, None, []
    kind: Kind = "command" if isinstance(work, model.CommandWork) else "question"
    if isinstance(work, model.AgentWork):
        kind, role = "agent", work.role.name
    elif isinstance(work, Lanes):
        kind = "parallel" if work.items is None else "for_each"
        lanes = [line_graph(steps, f"{id}.") for steps in model.lines_of(work)]
    elif isinstance(work, model.BringWork):
        kind = "bring"
    elif isinstance(work, model.UsesWork):
        kind, lanes = "uses", [line_graph(work.workflow.steps, f"{id}.")]
    gates = tuple(gate.name for gate in step.gates)
    return Node(id, step.id, kind, role, step.when.source if step.when else None, gates, (*lanes,))


def mermaid(graph: Graph) -> str:
    return "\n".join(["flowchart TD", *_draw(graph, "s", "  ")])


def _draw(graph: Graph, prefix: str, indent: str) -> Iterator[str]:
    """Ids are made up here, so that no name of the user's is read as Mermaid."""
    ids = {node.id: f"{prefix}{index}" for index, node in enumerate(graph.nodes)}
    for node in graph.nodes:
        title = f"{node.name} ({node.role or node.kind})"
        label = _label(title, node.when and f"when {node.when}")
        if not node.lanes:
            yield f"{indent}{ids[node.id]}[{label}]"
            continue
        yield f"{indent}subgraph {ids[node.id]} [{label}]"
        for index, lane in enumerate(node.lanes):
            yield from _draw(lane, f"{ids[node.id]}_{index}_", indent + "  ")
        yield f"{indent}end"
    # A lane that simply runs out needs no arrow to say so.
    edges = [e for e in graph.edges if prefix == "s" or (e.by, e.target) != ("order", "end")]
    for target in sorted({edge.target for edge in edges} - ids.keys()):
        ids[target] = f"{prefix}_{target}"
        yield f"{indent}{ids[target]}([{_label(target)}])"
    for edge in edges:
        failed, most = edge.by == "on_failure", edge.max is not None and f"max {edge.max}"
        words = [failed and "on failure", edge.when, most]
        label = f"|{_label(*words)}|" if any(words) else ""
        yield f"{indent}{ids[edge.source]} {'-.->' if failed else '-->'}{label} {ids[edge.target]}"


def _label(*lines: str | Literal[False] | None) -> str:
    """Whatever could be markup becomes a Mermaid entity."""
    texts = (" ".join(line.split()) for line in lines if line)
    safe = (re.sub(r"[^\w .,()='-]", lambda found: f"#{ord(found[0])};", text) for text in texts)
    return f'"{"<br>".join(safe)}"'
