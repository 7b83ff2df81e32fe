"""Following the names in one expression or template, to find those that lead nowhere."""

from collections import Counter
from typing import Any

from jinja2 import nodes

from handrail.contract.checking.known import ANYTHING, Known, Why, list_of

_BUILT_IN = ("range", "dict", "namespace", "null", "loop")
_EQUALITY = ("eq", "ne", "equalto", "==", "!=")
_SELECTING = ("selectattr", "rejectattr")
_KEEP_ITEMS = (*_SELECTING, "select", "reject", "list", "sort", "unique", "reverse")
_GUARDS = ("default", "d", "defined", "undefined")


def is_guarded(tree: nodes.Template, *also: Any) -> bool:
    """Whether it may be asking if a value is there."""
    named = tree.find_all((nodes.Filter, nodes.Test))
    branches = any(map(tree.find, (nodes.CondExpr, nodes.If, *also)))
    return branches or any(node.name in _GUARDS for node in named)


def reads_everything(tree: nodes.Template) -> bool:
    return not is_guarded(tree, nodes.And, nodes.Or, nodes.For)


class References:
    def __init__(self, tree: nodes.Template, scope: Known) -> None:
        self.problems: list[Why] = []
        self._scope = scope
        self._stored = Counter(n.name for n in tree.find_all(nodes.Name) if n.ctx != "load")
        self._locals = dict.fromkeys([*_BUILT_IN, *self._stored], ANYTHING)
        self.guarded = is_guarded(tree)
        self.result = ANYTHING  # of a bare expression
        for node in tree.body:
            self.result = self._follow(node.node if isinstance(node, nodes.Assign) else node)

    def _follow(self, node: Any) -> Known:
        match node:
            case nodes.Name(name=name):
                return self._locals.get(name) or self._field(self._scope, name, "")
            case nodes.Getattr(attr=name) | nodes.Getitem(arg=nodes.Const(value=str(name))):
                return self._field(self._follow(node.node), name, _spelt(node.node))
            case nodes.Getitem(arg=nodes.Const()):
                return self._follow(node.node).item()
            case nodes.Const(value=str(value) | bool(value)):
                kind = "string" if isinstance(value, str) else "boolean"
                return Known.of({"type": kind, "const": value})
            case nodes.Call(node=nodes.Getattr() as method):
                below = [method.node, *node.iter_child_nodes(exclude=("node",))]
            case nodes.For(target=nodes.Name(name=name)) if self._stored[name] == 1:
                self._locals[name] = self._follow(node.iter).item()
                for child in node.iter_child_nodes(exclude=("iter",)):
                    self._follow(child)
                self._locals[name], below = ANYTHING, []
            case nodes.Compare(ops=[nodes.Operand(op=operator, expr=right)]):
                left, below = node.expr, []
                self._compare(self._follow(left), _spelt(left), operator, right)
                known = self._follow(right)
                if operator in _EQUALITY:
                    self._compare(known, _spelt(right), operator, left)
                elif operator in ("in", "notin"):
                    self._compare(known.item(), f"an item of {_spelt(right)}", "eq", left)
            case nodes.Test(name=test, args=[other]):
                self._compare(self._follow(node.node), _spelt(node.node), test, other)
                below = [other]
            case nodes.Filter():
                return self._filter(node)
            case _:
                below = list(node.iter_child_nodes())
        for child in below:
            self._follow(child)
        return ANYTHING

    def _field(self, known: Known, name: str, label: str) -> Known:
        found = known.field(name, guarded=self.guarded)
        if not found:
            self.problems.append(known.why_not(name, label))
        return found or ANYTHING

    def _filter(self, node: nodes.Filter) -> Known:
        known = self._follow(node.node)
        for child in node.iter_child_nodes(exclude=("node",)):
            self._follow(child)
        args, options = node.args, {str(each.key): each.value for each in node.kwargs}
        path = args[0] if args and node.name in _SELECTING else options.get("attribute")
        field, label = ANYTHING, f"an item of {_spelt(node.node)}"
        if isinstance(path, nodes.Const) and isinstance(path.value, str) and "," not in path.value:
            field = known.item()
            for part in path.value.split("."):
                field = ANYTHING if "default" in options else field
                field = field.item() if part.isdigit() else self._field(field, part, label)
                label = part
        if node.name in _SELECTING and len(args) == 3 and isinstance(args[1], nodes.Const):
            self._compare(field, label, args[1].value, args[2])
        if node.name == "map":
            return list_of(field)
        if node.name in _KEEP_ITEMS and known.item() is not ANYTHING:
            return list_of(known.item())
        if node.name in ("length", "count"):
            return Known.of({"type": "integer"})
        return known.item() if node.name in ("first", "last") else ANYTHING

    def _compare(self, known: Known, label: str, operator: str, other: nodes.Node) -> None:
        others: list[Any] = [other] if operator in _EQUALITY else []
        if operator in ("in", "notin") and isinstance(other, nodes.List | nodes.Tuple):
            others = other.items
        for each in others:
            if isinstance(each, nodes.Const) and (hint := known.why_never(each.value)):
                self.problems.append((f"{label} can never be {each.value!r}", hint))


def _spelt(node: Any) -> str:
    match node:
        case nodes.Name(name=name):
            return str(name)
        case nodes.Getattr(attr=name):
            return f"{_spelt(node.node)}.{name}"
        case nodes.Getitem(arg=nodes.Const(value=key)):
            return f"{_spelt(node.node)}[{key!r}]"
        case nodes.Filter(name=name):
            return f"({_spelt(node.node)} | {name})"
    return "this value"
