"""Jinja, made strict, deterministic and bounded."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, nodes, pass_environment
from jinja2.filters import make_attrgetter
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from handrail.contract.datatypes.schemas import Record
from handrail.contract.problems import closest
from handrail.contract.templates import meter
from handrail.contract.templates.tickets import tickets
from handrail.records import globs, limits
from handrail.records.work_kinds import work_kind, work_rule

Compiled = tuple[nodes.Template, Callable[[Mapping[str, Any]], Any]]

_REMOVED_FILTERS = ("random", "pprint", "urlize", "wordwrap")  # not repeatable, or not bounded
_TAGS = (nodes.Output, nodes.If, nodes.For, nodes.Assign, nodes.With)
_REMOVED_GLOBALS = ("lipsum", "cycler", "joiner")
_DICT_METHODS = ("items", "keys", "values", "get")


def compile_expression(source: str) -> Compiled:
    if source.lstrip().startswith("{{"):
        raise ValueError("this is a bare expression: leave out {{ and }}")
    environment = _environment(False)

    def parse() -> nodes.Template:
        parser = Parser(environment, source, state="variable")
        expression = parser.parse_expression()
        if not parser.stream.eos:
            raise ValueError(f"unexpected {parser.stream.current.value!r}; quote a literal text")
        return nodes.Template([nodes.Assign(nodes.Name("result", "store"), expression, lineno=1)])

    tree, template = _compile(environment, parse)

    def evaluate(scope: Mapping[str, Any]) -> Any:
        context = _start(template, scope)
        for _ in template.root_render_func(context):
            pass
        return plain(context.vars["result"])

    return tree, evaluate


def compile_template(source: str, *, glob: bool) -> Compiled:
    environment = _environment(glob)
    tree, template = _compile(environment, lambda: environment.parse(source))

    def render(scope: Mapping[str, Any]) -> str:
        parts, size = [], 0
        for part in template.root_render_func(_start(template, scope)):
            size += len(part)
            meter.bound(size)
            parts.append(part)
        return _encodable("".join(parts))

    return tree, render


def _start(template: Any, scope: Mapping[str, Any]) -> Context:
    meter.steps_left.set(limits.TEMPLATE_STEPS)
    environment = template.environment
    return Context(environment, {**environment.globals, **scope}, None, {})


def _compile(
    environment: "_Environment", parse: Callable[[], nodes.Template]
) -> tuple[nodes.Template, Any]:
    """The tree as written, and a metered copy of it, compiled."""
    meter.steps_left.set(limits.TEMPLATE_STEPS)  # Jinja works out constants as it compiles
    try:
        tree = parse()
        for node in tree.find_all((nodes.Filter, nodes.Test, nodes.Stmt)):
            _refuse_unknown(environment, node)
        copy = _Metering().visit(parse()).set_environment(environment)
        return tree, environment.from_string(copy)
    except (TemplateSyntaxError, SyntaxError) as error:
        raise ValueError(str(error)) from None
    except (RecursionError, MemoryError):  # Python's parser gives either
        raise ValueError("it is nested too deeply") from None


def _refuse_unknown(environment: "_Environment", node: Any) -> None:
    if isinstance(node, nodes.Stmt):
        if not isinstance(node, _TAGS) or getattr(node, "recursive", False):
            raise ValueError("the only tags are if, for, set NAME = VALUE, with and raw")
        return
    known = environment.filters if isinstance(node, nodes.Filter) else environment.tests
    if node.name not in known:
        hint = f'; did you mean "{meant}"?' if (meant := closest(node.name, known)) else ""
        raise ValueError(f'there is no {type(node).__name__.lower()} "{node.name}"{hint}')


class _Metering(NodeTransformer):
    """Sends each loop, and each value that is built from others, past the meter."""

    def generic_visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        def through(name: str, value: Any) -> nodes.Expr:
            return nodes.Filter(value, name, [], [], None, None, lineno=value.lineno)

        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = through("<iterated>", node.iter)
        elif isinstance(node, nodes.Concat):
            node.nodes = [through("<paid>", part) for part in node.nodes]
        elif isinstance(node, nodes.Operand):
            node.expr = through("<scanned>", node.expr)
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            return through("<scanned>", node)
        stored = getattr(node, "ctx", "load") != "load"
        built = isinstance(node, nodes.List | nodes.Tuple | nodes.Dict | nodes.Concat)
        return through("<paid>", node) if built and not stored else node


def plain(value: Any) -> Any:
    """As JSON data. An undefined name, however deep in the value, raises."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        meter.bound(len(value))
        return _encodable(str(value))
    if isinstance(value, int | float) and math.isfinite(value):
        return value
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, Mapping):
        return {_encodable(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, Iterator):
        value = meter.paid_for(list(meter.iterated(value)))
    if isinstance(value, Iterable) and not isinstance(value, set | bytes):
        return [plain(item) for item in value]
    raise TypeError(f"a {type(value).__name__} that is not JSON data")


def _encodable(text: str) -> str:
    """An escape can make half of a surrogate pair, which no log could hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)


def _as_glob(value: Any) -> str:
    return globs.escape(_as_text(value))


def _default(value: Any, fallback: Any = "", boolean: bool = False) -> Any:
    missing = value is None or isinstance(value, Undefined) or (boolean and not value)
    return fallback if missing else value


@pass_environment
def _sum(environment: Any, items: Iterable[Any], attribute: Any = None, start: Any = 0) -> Any:
    """Jinja's own takes quadratic time to join lists."""
    values = map(make_attrgetter(environment, attribute), items)
    if not isinstance(start, list | tuple):
        return sum(values, start)
    joined = list(start)
    for value in values:
        meter.spend(len(value))
        joined += start[:0] + value
    return meter.paid_for(joined)


def _defined_only(test: Callable[..., Any]) -> Callable[..., Any]:
    """Or `typo is none` would be silently false."""

    @wraps(test)
    def strict(*values: Any, **options: Any) -> Any:
        for value in values:
            if isinstance(meter.scanned(value), Undefined):
                value._fail_with_undefined_error()
        return test(*values, **options)

    return strict


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "+", "%"))

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A field wins over a method, and a missing one does not find `dict.items`."""
        if not isinstance(obj, dict | Mapping):
            return super().getattr(obj, attribute)
        if attribute in obj:
            return obj[attribute]
        if isinstance(obj, Record) and attribute in obj.declared:
            return None
        if attribute in _DICT_METHODS:
            return _MethodOnly(obj=obj, name=attribute)
        return self.undefined(obj=obj, name=attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Mapping) and isinstance(argument, str):
            return self.getattr(obj, argument)
        return super().getitem(obj, argument)

    def call(__self, __context: Any, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(__obj, _MethodOnly):
            __obj = getattr(__obj._undefined_obj, str(__obj._undefined_name))
        method = getattr(__obj, "__wrapped__", __obj)  # the sandbox wraps `format`
        subject = getattr(method, "__self__", None)
        if not isinstance(subject, str | bytes | int):
            meter.scanned(subject)
            return super().call(__context, __obj, *args, **kwargs)
        given = [list(meter.iterated(a)) if isinstance(a, Iterator) else a for a in args]
        options = {name: value for name, value in kwargs.items() if not name.startswith("_")}
        if method.__name__ == "join" and given:  # as the filter has them
            meter.before_call("join", given[0], [subject], {})
        else:
            meter.before_call(method.__name__, subject, given, options)
        return meter.paid_for(super().call(__context, __obj, *given, **kwargs))

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        meter.before_operator(operator, left, right)
        return super().call_binop(context, operator, left, right)


class _MethodOnly(StrictUndefined):
    """Undefined as a field, but can be called: `scores.items()`."""

    __slots__ = ()


@cache
def _environment(glob: bool) -> _Environment:
    environment = _Environment(
        undefined=StrictUndefined,
        finalize=_as_glob if glob else _as_text,
        keep_trailing_newline=True,
        optimized=False,
        comment_start_string="{##",  # `${#list}` is common in goals
        comment_end_string="##}",
    )
    for name in _REMOVED_FILTERS:
        del environment.filters[name]
    for name in _REMOVED_GLOBALS:
        del environment.globals[name]
    environment.globals = {**environment.globals, "null": None}
    environment.globals["dict"] = lambda *pairs, **named: meter.paid_for(dict(*pairs, **named))
    environment.filters["tojson"] = lambda value, indent=None: json.dumps(
        plain(value), indent=indent, ensure_ascii=False
    )
    environment.filters["default"] = environment.filters["d"] = _default
    environment.filters["sum"] = _sum
    environment.filters["tickets"] = tickets
    environment.filters |= {"work_kind": work_kind, "work_rule": work_rule}
    filters = {name: meter.metered(name, f) for name, f in environment.filters.items()}
    meters = {"<iterated>": meter.iterated, "<paid>": meter.paid_for, "<scanned>": meter.scanned}
    environment.filters = filters | meters
    for name, test in environment.tests.items():
        if name not in ("defined", "undefined"):
            environment.tests[name] = _defined_only(test)  # type: ignore[arg-type]
    return environment
