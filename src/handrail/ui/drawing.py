"""Where the boxes and arrows of a contract's graph go, left to right, and how far each has got."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from handrail.contract.graph import Edge, Graph, Node
from handrail.report.model.view import RunView, StepView
from handrail.report.words import counted

_WIDTH, _HEIGHT, _END, _GAP, _PAD, _ARC = 176, 58, 56, 32, 14, 36
_WORST_FIRST = (
    *("running", "interrupted", "paused", "needs_tool_retry", "needs_input"),
    *("failed", "cancelled", "succeeded"),
)


@dataclass(slots=True)
class Box:
    name: str
    x: int
    y: int
    width: int = _END
    height: int = _HEIGHT
    node: Node | None = None  # None for `end` and `fail`
    status: str = "pending"
    note: str = ""
    step: str | None = None  # the one step that it stands for; in lanes there are many


class Drawing:
    def __init__(self, view: RunView, graph: Graph) -> None:
        self.boxes: list[Box] = []
        self.arrows: list[tuple[Edge, str, int, int]] = []  # with a path, and its label's place
        self._view = view
        self._steps: defaultdict[str, list[StepView]] = defaultdict(list)  # by node
        for step in view.steps.values():
            self._steps[step.node].append(step)
        self.width, self.height = self._line(graph, 2, 2, top=True)

    def _line(self, graph: Graph, x: int, y: int, *, top: bool = False) -> tuple[int, int]:
        """Gives its right and bottom edges. Routes back arch above it, and those ahead below."""
        edges = [e for e in graph.edges if top or (e.by, e.target) != ("order", "end")]
        order = [node.id for node in graph.nodes]
        order += sorted({edge.target for edge in edges} - set(order))
        leaps = {edge: order.index(edge.target) - order.index(edge.source) for edge in edges}
        y += _ARC if any(leap <= 0 for leap in leaps.values()) else 0
        placed: dict[str, Box] = {}
        for id, node in zip(order, [*graph.nodes, None, None], strict=False):
            placed[id] = box = Box(node.name if node else id, x, y, node=node)
            self.boxes.append(box)
            if node:
                self._fill(box, node)
            x += box.width + _GAP
        bottom = floor = max(box.y + box.height for box in placed.values())
        for edge, leap in leaps.items():
            a, b, middle = placed[edge.source], placed[edge.target], y + _HEIGHT // 2
            x1, x2 = a.x + a.width // 2 + 12, b.x + b.width // 2 - 12
            if leap == 1 and edge.by != "on_failure":
                self.arrows.append((edge, f"M{a.x + a.width} {middle}H{b.x}", 0, 0))
                continue
            level = y - 18 if leap <= 0 else floor + 18
            y1, y2 = (y, y) if leap <= 0 else (a.y + a.height, b.y + b.height)
            bottom = max(bottom, level + 18)
            label = ((x1 + x2) // 2, level + (-6 if leap <= 0 else 14))
            self.arrows.append((edge, f"M{x1} {y1}V{level}H{x2}V{y2}", *label))
        return x - _GAP, bottom

    def _fill(self, box: Box, node: Node) -> None:
        box.width, steps = _WIDTH, self._steps[node.id]
        for lane in node.lanes:
            right, bottom = self._line(lane, box.x + _PAD, box.y + box.height)
            box.width, box.height = max(box.width, right + _PAD - box.x), bottom + _PAD - box.y
        states = Counter(map(self._view.state_of, steps))
        box.status = next((s for s in (*_WORST_FIRST, "skipped") if states[s]), "pending")
        box.note = node.role or node.kind
        box.step = next((step.id for step in steps[:1] if not step.in_lane), None)
        if len(steps) > 1:
            box.note = f"{states[box.status]:,} of {len(steps):,} {box.status.replace('_', ' ')}"
        elif steps and (lanes := steps[0].lanes) is not None:
            done = sum(lane.status in ("succeeded", "failed") for lane in lanes.values())
            box.note = f"{done:,} of " * (done < len(lanes)) + counted(len(lanes), "lane")
        elif steps and steps[0].attempts > 1:
            box.note += f", {steps[0].attempts} tries"
