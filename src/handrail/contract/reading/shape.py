"""Fitting plain data to a msgspec type, with every misfit reported at its line."""

from typing import Any, TypeVar

import msgspec

from handrail.contract.problems import Source, Where, closest, suggest

T = TypeVar("T")
_MISFIT: Any = object()
_NAMES: dict[type, str] = {
    dict: "a mapping",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    type(None): "nothing",
}


def fit(data: Any, shape: type[T], source: Source) -> T:
    """Leaves out what does not fit, so that later checks can still run on the rest."""
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError:
        from msgspec import inspect

        mended = _mend(data, inspect.type_info(shape), (), source)
    if mended is _MISFIT:
        source.raise_errors()
    return msgspec.convert(mended, shape)


def _mend(value: Any, shape: Any, where: Where, source: Source) -> Any:
    from msgspec import inspect

    options = [_bare(option) for option in getattr(_bare(shape), "types", [shape])]
    if any(isinstance(option, inspect.AnyType) for option in options):
        return value
    by_type = {kind: option for option in options for kind in _python_types(option)}
    if type(value) not in by_type and str in by_type and where in source.spellings:
        value = source.spellings[where]
    elif type(value) is int and int not in by_type and float in by_type:
        value = float(value)
    label = next((f'"{key}"' for key in reversed(where) if isinstance(key, str)), "the file")
    if where and isinstance(where[-1], int):
        label = f"each entry of {label}"
    option = by_type.get(type(value))
    if option is None:
        wanted = " or ".join(_NAMES[kind] for kind in by_type if kind is not type(None))
        quotable = isinstance(value, dict) and str in by_type
        hint = 'quote a value that holds ": "' if quotable else None
        source.error(where, f"{label} must be {wanted}, not {_NAMES.get(type(value))}", hint)
        return _MISFIT
    if isinstance(option, inspect.StructType):
        return _mend_struct(value, option, where, source)
    if isinstance(value, dict):
        pairs = ((k, _mend(v, option.value_type, (*where, k), source)) for k, v in value.items())
        return {key: item for key, item in pairs if item is not _MISFIT}
    if isinstance(value, list):
        items = [_mend(v, option.item_type, (*where, i), source) for i, v in enumerate(value)]
        return [item for item in items if item is not _MISFIT]
    if isinstance(option, inspect.LiteralType) and value not in option.values:
        source.error(where, f'{label} cannot be "{value}"', suggest(value, map(str, option.values)))
        return _MISFIT
    low, high = getattr(option, "ge", None), getattr(option, "le", None)
    if (low is not None and not value >= low) or (high is not None and not value <= high):
        span = f"at least {low}" if high is None else f"from {low} to {high}"
        source.error(where, f"{label} must be {span}, not {value}")
        return _MISFIT
    return value


def _mend_struct(data: dict[str, Any], shape: Any, where: Where, source: Source) -> Any:
    fields = {field.encode_name: field for field in shape.fields}
    mended = {}
    for key, value in data.items():
        name = key if key in fields else closest(key, fields.keys() - data.keys())
        if name != key:
            source.error((*where, key), f'unknown key "{key}"', suggest(name or key, fields))
        if name:  # going on with the key that was meant spares follow-on errors
            complaints = source if name == key else Source(source.file)
            mended[name] = _mend(value, fields[name].type, (*where, key), complaints)
    required = [name for name, field in fields.items() if field.required]
    for name in required:
        if name not in mended:
            source.error(where, f'missing key "{name}"')
    mended = {name: value for name, value in mended.items() if value is not _MISFIT}
    return mended if all(name in mended for name in required) else _MISFIT


def _bare(shape: Any) -> Any:
    return getattr(shape, "type", shape)  # without its Metadata


def _python_types(shape: Any) -> list[type]:
    from msgspec import inspect

    if isinstance(shape, inspect.LiteralType):
        return [type(value) for value in shape.values]
    kinds: dict[type, type] = {
        inspect.StructType: dict,
        inspect.DictType: dict,
        inspect.ListType: list,
        inspect.VarTupleType: list,
        inspect.StrType: str,
        inspect.BoolType: bool,
        inspect.IntType: int,
        inspect.FloatType: float,
        inspect.NoneType: type(None),
    }
    return [kinds[type(shape)]]
