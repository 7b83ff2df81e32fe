"""What the static agent looks for. A weight of 1 is just worth a maintainer's time."""

import ast
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any, Literal, NamedTuple

import lizard  # type: ignore[import-untyped]

from handrail.agents.static.source_files import MEASURED
from handrail.agents.static.spans import FunctionSpan, spans_of

COMPLEXITY = 20  # cognitive: a branch costs more the deeper it is nested
FUNCTION_LINES = 80
FILE_LINES = 1000
PARAMETERS = 8
CLONE_LINES = 8
CLONE_TOKENS = 60
_MATCHES = 100  # of one pattern in one file
_NOTE = re.compile(r"(?:#|//|/\*|--)[ \t]*(FIXME\b[^\n]{12,})")
_EMPTY_CATCH = re.compile(r"(?m)^[ \t}]*(?:try \{.*\} )?catch ?(?:\([^()\n]*\))?\s*\{\s*\}")


class Smell(NamedTuple):
    kind: Literal["risk", "quick_win"]
    check: str
    weight: float
    path: str
    line: int | None  # None for a whole file
    about: int  # the first line of its function, or else its own
    text: str

    @property
    def work(self) -> str:
        """The kind of work that mends it."""
        return "fix" if self.check in ("note", "swallowed", "default") else "refactor"


class _Line(NamedTuple):
    number: int
    function: tuple[str, int]  # its path and first line
    code: int  # a hash of its tokens
    tokens: int


class Checker:
    """Takes files one by one, and keeps only what the checks across files need."""

    def __init__(self) -> None:
        self.lines = self.functions = 0
        self._found: list[Smell] = []
        self._bodies: list[_Line] = []

    def add(self, path: str, text: str) -> None:
        tokens_at: dict[int, list[str]] = defaultdict(list)

        def record(tokens: Iterator[str], reader: Any) -> Iterator[str]:
            for token in tokens:
                tokens_at[reader.context.current_line].append(token)
                yield token

        analyser = lizard.FileAnalyzer([*lizard.get_extensions(["cognitive"]), record])
        code = text if MEASURED.fullmatch(path) else ""  # lizard would read it as C
        file = analyser.analyze_source_code(re.sub(r"\.[cm]ts$", ".ts", path), code)
        spans = spans_of(path, code, file.function_list, tokens_at)
        functions = sorted(spans, key=lambda span: (span.start, -span.end))
        owner = {n: span.start for span in functions for n in range(span.start, span.end + 1)}
        found = [each for span in functions for each in _measure(path, span, functions, tokens_at)]
        for check, weight, line, advice in _slips(path, text):
            about = owner.get(line, line)
            found.append(Smell("quick_win", check, weight, path, line, about, advice))
        if file.nloc > FILE_LINES and len(functions) > 30:
            advice = (
                f"This file holds {file.nloc} lines of code in {len(functions)} functions."
                " Split it by responsibility."
            )
            found.append(Smell("risk", "file", file.nloc / FILE_LINES, path, None, 0, advice))
        self._found += found
        signatures = {n for span in functions for n in range(span.start, span.body)}
        self._bodies += [
            _Line(number, (path, owner[number]), hash(tuple(tokens)), len(tokens))
            for number, tokens in tokens_at.items()
            if number in owner and number not in signatures and _does_something(tokens)
        ]
        self.lines += file.nloc
        self.functions += len(functions)

    def findings(self) -> list[Smell]:
        return [*self._found, *_clones(self._bodies)]


def _does_something(tokens: list[str]) -> bool:
    """Unlike a line of brackets, or one that only passes a parameter on, as `size=size,` does."""
    passes_on = len(tokens) == 4 and tokens[0] == tokens[2] and tokens[3] == ","
    return not passes_on and any(token[-1:].isalnum() for token in tokens)


def _measure(
    path: str, span: FunctionSpan, every: list[FunctionSpan], tokens_at: dict[int, list[str]]
) -> Iterator[Smell]:
    function = span.measured
    is_named = "(anonymous)" not in function.name
    name = f"`{function.name[:80]}`" if is_named else "This function"
    complexity, lines = function.cognitive_complexity, span.end - span.start + 1
    code_lines = sum(number in tokens_at for number in range(span.body, span.end + 1))
    if not is_named:  # it may only wrap a module, or a group of tests
        code_lines = min(code_lines, function.nloc)
    place = (path, span.start, span.start)
    if complexity > COMPLEXITY:
        text = (
            f"{name} is hard to follow: cognitive complexity {complexity} (over {COMPLEXITY}),"
            f" with {function.cyclomatic_complexity} paths to test in {lines} lines."
            " Move its nested branches into named functions."
        )
        yield Smell("risk", "complexity", complexity / COMPLEXITY, *place, text)
    if code_lines > FUNCTION_LINES:
        inside = (other.measured for other in every if span.start <= other.start <= span.end)
        if sum(each.cognitive_complexity for each in inside) > 3:  # else it is a table
            text = f"{name} is {lines} lines long. Split it into named steps."
            yield Smell("risk", "length", code_lines / FUNCTION_LINES, *place, text)
    # One with a default, or after Python's `*`, is passed by name.
    positional = takewhile(lambda p: not p.lstrip().startswith("*"), function.full_parameters)
    required = [p for p in positional if not re.search(r"=|^\W*(cls|(mut )?self)?$", p)]
    if len(function.parameters) >= len(required) >= PARAMETERS and "{" not in function.long_name:
        text = f"{name} needs {len(required)} arguments in order. Group them, or pass them by name."
        yield Smell("quick_win", "parameters", len(required) / PARAMETERS, *place, text)


def _clones(lines: list[_Line]) -> Iterator[Smell]:
    """Runs of lines in one function that have the same tokens as an earlier run."""
    first_at: dict[int, int] = {}
    at = 0
    while at + CLONE_LINES <= len(lines):
        window = hash(tuple(line.code for line in lines[at : at + CLONE_LINES]))
        first, size = first_at.setdefault(window, at), 0
        original, copy = lines[first], lines[at]
        functions = (original.function, copy.function)
        while first + size < at < len(lines) - size:
            old, new = lines[first + size], lines[at + size]
            if old.code != new.code or (old.function, new.function) != functions:
                break
            size += 1
        run = lines[at : at + size]
        is_varied = len({line.code for line in run}) >= CLONE_LINES
        if is_varied and sum(line.tokens for line in run) >= CLONE_TOKENS:
            (source, _), (path, function) = functions
            text = (
                f"Lines {copy.number}-{run[-1].number} repeat {source}:{original.number}."
                " Share one copy, so that a fix reaches both."
            )
            place = (path, copy.number, function)
            yield Smell("quick_win", "clone", size / CLONE_LINES, *place, text)
            at += size
        else:
            at += 1


_Slip = tuple[str, float, int, str]  # check, weight, line, advice


def _slips(path: str, text: str) -> Iterator[_Slip]:
    for note in islice(_NOTE.finditer(text), _MATCHES):
        advice = f'Settle or track this note: "{note[1][:100].strip()}"'
        yield "note", 1, _line_of(note), advice
    for catch in islice(_EMPTY_CATCH.finditer(text), _MATCHES):
        advice = "This empty catch block hides errors. Handle them, or say why they do not matter."
        yield "swallowed", 2, _line_of(catch), advice
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(text)
        except SyntaxError:  # it may be for a newer Python than ours
            return
        yield from _python_slips(module, text.split("\n"))
        if not path.endswith("__init__.py"):
            yield from _unused_imports(module, text)


def _line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def _python_slips(module: ast.Module, lines: list[str]) -> Iterator[_Slip]:
    for node in ast.walk(module):
        if isinstance(node, ast.ExceptHandler):
            has_reason = "#" in "".join(lines[node.lineno - 1 : node.body[0].lineno])
            yield from () if has_reason else _broad_handler(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _shared_defaults(node)


def _broad_handler(handler: ast.ExceptHandler) -> Iterator[_Slip]:
    caught = ast.unparse(handler.type) if handler.type else None
    is_silent = all(isinstance(step, ast.Pass) for step in handler.body)
    if is_silent and caught in (None, "Exception", "BaseException"):
        advice = "This handler discards every error. Catch only the one that is expected."
        yield "swallowed", 2 if caught else 3, handler.lineno, advice
    elif not caught and not any(isinstance(node, ast.Raise) for node in ast.walk(handler)):
        advice = "A bare `except:` also stops Ctrl-C and sys.exit(). Name the exception."
        yield "swallowed", 1.5, handler.lineno, advice


def _shared_defaults(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[_Slip]:
    args = function.args
    pairs = [
        *zip(reversed(args.posonlyargs + args.args), reversed(args.defaults), strict=False),
        *zip(args.kwonlyargs, args.kw_defaults, strict=True),
    ]
    for arg, default in pairs:
        if isinstance(default, ast.List | ast.Dict) and not re.search("^_|cache|memo", arg.arg):
            change = r"(\.(append|extend|add|update|insert|setdefault)\(|\[.*\] = | \+= )"
            kept = rf"(?<![\w.]){arg.arg}{change}|self\.\w+ = {arg.arg}\n"
            if re.search(kept, ast.unparse(function) + "\n"):
                advice = (
                    f"`{function.name}` changes or keeps the default of `{arg.arg}`, which all"
                    " calls share. Default to None."
                )
                yield "default", 2.5, arg.lineno, advice


def _unused_imports(module: ast.Module, text: str) -> Iterator[_Slip]:
    """Only `import x`: a name from `from x import y` may be there for other modules to take."""
    words, lines = Counter(re.findall(r"\w+", text)), text.split("\n")
    for node in module.body:
        if isinstance(node, ast.Import) and "#" not in lines[node.lineno - 1]:
            for alias in node.names:
                if words[name := alias.asname or alias.name] == 1:
                    yield "import", 1, alias.lineno, f"`{name}` is imported and never used."
