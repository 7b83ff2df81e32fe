"""Jinja, made strict, deterministic and bounded."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sized
from functools import cache, wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, nodes
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from handrail.contract.schemas import Record
from handrail.records import globs, limits

Compiled = tuple[nodes.Template, Callable[[Mapping[str, Any]], Any]]
# Random, or able to make a huge value from a small one.
_REMOVED_FILTERS = ("random", "center", "pprint")
_REMOVED_GLOBALS = ("lipsum", "cycler", "joiner")
_DICT_METHODS = ("items", "keys", "values", "get")


def compile_expression(source: str) -> Compiled:
    if source.lstrip().startswith("{{"):
        raise ValueError("this is a bare expression: leave out {{ and }}")
    environment = _environment(False)
    try:
        parser = Parser(environment, source, state="variable")
        expression = parser.parse_expression()
        if not parser.stream.eos:
            raise ValueError(f"unexpected {parser.stream.current.value!r}; quote a literal text")
    except (TemplateSyntaxError, RecursionError) as error:
        raise ValueError(str(error)) from None
    tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), expression, lineno=1)])
    template = _compile(environment, tree)

    def evaluate(scope: Mapping[str, Any]) -> Any:
        context = template.new_context({**environment.globals, **scope}, shared=True)
        for _ in template.root_render_func(context):
            pass
        return plain(context.vars["result"])

    return tree, evaluate


def compile_template(source: str, *, glob: bool) -> Compiled:
    environment = _environment(glob)
    try:
        tree = environment.parse(source)
    except (TemplateSyntaxError, RecursionError) as error:
        raise ValueError(str(error)) from None
    template = _compile(environment, tree)

    def render(scope: Mapping[str, Any]) -> str:
        context = template.new_context({**environment.globals, **scope}, shared=True)
        parts, size = [], 0
        for part in template.root_render_func(context):
            size += len(part)
            _bound(size)
            parts.append(part)
        return "".join(parts)

    return tree, render


def _compile(environment: "_Environment", tree: nodes.Template) -> Any:
    for node in tree.find_all((nodes.Filter, nodes.Test)):
        assert isinstance(node, nodes.Filter | nodes.Test)
        known = environment.filters if isinstance(node, nodes.Filter) else environment.tests
        if node.name not in known:
            raise ValueError(f'there is no {type(node).__name__.lower()} "{node.name}"')
    try:
        return environment.from_string(tree.set_environment(environment))  # type: ignore[arg-type]
    except (TemplateSyntaxError, RecursionError, SyntaxError) as error:
        raise ValueError(str(error)) from None


def plain(value: Any) -> Any:
    """As JSON data. An undefined name, however deep in the value, raises."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        _bound(len(value))
        return str(value)
    if isinstance(value, int | float) and math.isfinite(value):
        return value
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, set | bytes):
        return [plain(item) for item in value]
    raise TypeError(f"a {type(value).__name__} that is not JSON data")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)


def _as_glob(value: Any) -> str:
    return globs.escape(_as_text(value))


def _bound(size: float) -> None:
    if size > limits.TEMPLATE_CHARS:
        raise OverflowError(f"larger than the limit of {limits.TEMPLATE_CHARS:,} characters")


def _default(value: Any, fallback: Any = "", boolean: bool = False) -> Any:
    missing = value is None or isinstance(value, Undefined) or (boolean and not value)
    return fallback if missing else value


def _defined_only(test: Callable[..., Any]) -> Callable[..., Any]:
    """Or `typo is none` would be silently false."""

    @wraps(test)
    def strict(*values: Any, **options: Any) -> Any:
        for value in values:
            if isinstance(value, Undefined):
                value._fail_with_undefined_error()
        return test(*values, **options)

    return strict


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "+"))

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A field wins over a method, and a missing one does not find `dict.items`."""
        if not isinstance(obj, Mapping):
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
        return super().call(__context, __obj, *args, **kwargs)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(side) if isinstance(side, Sized) else side for side in (left, right)]
        if operator == "**":
            _bound(abs(right) * math.log2(abs(left) + 2) * 1024)
        elif isinstance(left, Sized) or isinstance(right, Sized):
            numbers = [size for size in sizes if isinstance(size, int)]
            _bound(math.prod(numbers) if operator == "*" else sum(numbers))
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
    environment.filters["tojson"] = lambda value, indent=None: json.dumps(
        plain(value), indent=indent, ensure_ascii=False
    )
    environment.filters["default"] = environment.filters["d"] = _default
    for name, test in environment.tests.items():
        if name not in ("defined", "undefined"):
            environment.tests[name] = _defined_only(test)  # type: ignore[arg-type]
    return environment
