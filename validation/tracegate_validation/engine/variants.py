"""Builds the altered files that a job runs with: a mutant, a patch, a control or a tripwire."""

import ast
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.mutation.candidate import Candidate
from tracegate_validation.probe.job import Swap
from tracegate_validation.source.definitions import Definition, first_line
from tracegate_validation.source.parsing import LINE, Source
from tracegate_validation.source.statements import Function, head_parts
from tracegate_validation.source.symbols import ChangedSymbol

# An offset, two keys that order the pieces at one offset, and the text.
Insertion = tuple[int, int, int, str]
TRIPWIRE = "raise RuntimeError('tripwire')"


@dataclass(frozen=True)
class Variant:
    # By path from the repository's root. None deletes the file.
    files: Mapping[str, bytes | None]
    # The changed symbols that it alters, which its control disguises.
    symbols: tuple[ChangedSymbol, ...] = ()
    # The same alteration as new functions, if only functions' bodies differ.
    swaps: tuple[Swap, ...] = ()

    @property
    def has_while_loop(self) -> bool:
        bodies = (symbol.definition.body for symbol in self.symbols if symbol.definition)
        return any(isinstance(statement.node, ast.While) for body in bodies for statement in body)


def mutant(candidate: Candidate) -> Variant:
    symbol, text = candidate.symbol, candidate.text
    source, swaps = symbol.source, []
    if definition := symbol.definition:
        node = definition.node
        end = source.offset((node.end_lineno or node.lineno) + 1) + len(text) - len(source.text)
        swaps.append(_swap(definition, text[source.offset(node.lineno) : end]))
    return Variant({source.path: text.encode(source.encoding)}, (symbol,), tuple(swaps))


def patched(files: Mapping[str, bytes | None], symbols: Sequence[ChangedSymbol]) -> Variant:
    """A variant with these files. It has swaps if they differ only within the bodies of some of `symbols`."""
    swaps: dict[ChangedSymbol, Swap] = {}
    for path, content in files.items():
        own = [symbol for symbol in symbols if symbol.source.path == path]
        if (found := _swaps_for(own, content) if own else None) is None:
            return Variant(files, tuple(symbol for symbol in symbols if symbol.source.path in files))
        swaps |= found
    return Variant(files, tuple(swaps), tuple(swaps.values()))


def _swaps_for(symbols: Sequence[ChangedSymbol], content: bytes | None) -> dict[ChangedSymbol, Swap] | None:
    """Return the swaps that give the symbols' one file this content, or None if swaps cannot."""
    old = symbols[0].source
    functions = {symbol.definition.node: symbol for symbol in symbols if symbol.definition}
    new = _parsed(old.path, content)
    if new is None or (pairs := _Comparison(old, new, functions).bodies(old.tree, new.tree)) is None:
        return None
    swaps = {}
    for old_node, node in pairs:
        symbol = functions[old_node]
        assert symbol.definition is not None
        swaps[symbol] = _swap(symbol.definition, "".join(new.lines[node.lineno - 1 : node.end_lineno]))
    return swaps


def _parsed(path: str, content: bytes | None) -> Source | None:
    try:
        return None if content is None else Source.parse(path, content)
    except UnmeasurableError:
        return None


@dataclass(frozen=True)
class _Comparison:
    before: Source
    after: Source
    functions: Container[Function]

    def bodies(self, old: object, new: object) -> list[tuple[Function, Function]] | None:
        """The innermost of `functions` whose bodies hold all differences, each with its new version, or else None."""
        if type(old) is not type(new):
            return None
        if isinstance(old, list) and isinstance(new, list):
            return self._in_lists(old, new)
        if isinstance(old, Function) and isinstance(new, Function):
            return self._in_function(old, new)
        if isinstance(old, ast.AST):
            return self.bodies(_fields(old), _fields(new))
        return [] if old == new else None

    def _in_lists(self, old: list[object], new: list[object]) -> list[tuple[Function, Function]] | None:
        if len(old) != len(new):
            return None
        parts = [self.bodies(first, second) for first, second in zip(old, new, strict=True)]
        return None if None in parts else [pair for part in parts for pair in part or ()]

    def _in_function(self, old: Function, new: Function) -> list[tuple[Function, Function]] | None:
        if _lines(self.before, old) == _lines(self.after, new):
            return []
        inner = self.bodies(_fields(old), _fields(new))
        if inner is None and old in self.functions:
            heads = ([ast.get_docstring(each, clean=False), *_fields(each, but="body")] for each in (old, new))
            return [(old, new)] if self.bodies(next(heads), next(heads)) == [] else None
        return inner


def _lines(source: Source, function: Function) -> list[str]:
    return source.lines[first_line(function) - 1 : function.end_lineno]


def _fields(node: object, but: str = "") -> list[object]:
    assert isinstance(node, ast.AST)
    return [value for name, value in ast.iter_fields(node) if name != but]


def _swap(definition: Definition, text: str) -> Swap:
    node = definition.node
    text = "".join(line.rstrip("\r\n") + "\n" for line in LINE.findall(text))
    parents = [("class" if isinstance(scope, ast.ClassDef) else "def", scope.name) for scope in definition.parents]
    return Swap(definition.source.path, node.name, first_line(node), node.lineno, text, parents)


def control(symbols: Sequence[ChangedSymbol]) -> Variant:
    """The same behaviour from other bytecode, so that a test that reads the code fails without any mutant.

    It stays in the function's own frame and on its own lines. A call to a copy of the original would be simpler,
    but would fail honest tests of a warning's `stacklevel` or of a traceback.
    """
    swaps = []
    for symbol in symbols:
        if definition := symbol.definition:
            lines = LINE.findall(_inserted(symbol.source, _disguise(definition)))
            swaps.append(_swap(definition, "".join(lines[definition.node.lineno - 1 : definition.node.end_lineno])))
    return Variant(_with_insertions(symbols, _disguise), tuple(symbols), tuple(swaps))


def tripwire(symbols: Sequence[ChangedSymbol]) -> Variant:
    """Functions that raise as soon as they run. Its control is the code as it is."""
    return Variant(_with_insertions(symbols, _trip))


def _with_insertions(
    symbols: Sequence[ChangedSymbol], insert: Callable[[Definition], Iterable[Insertion]]
) -> dict[str, bytes]:
    by_source: dict[Source, set[Insertion]] = {}
    for symbol in symbols:
        by_source.setdefault(symbol.source, set()).update(insert(symbol.definition) if symbol.definition else ())
    return {source.path: _inserted(source, each).encode(source.encoding) for source, each in by_source.items()}


def _inserted(source: Source, insertions: Iterable[Insertion]) -> str:
    pieces, position = [], 0
    for offset, _, _, piece in sorted(insertions):
        pieces += [source.text[position:offset], piece]
        position = offset
    return "".join([*pieces, source.text[position:]])


def _trip(definition: Definition) -> Iterator[Insertion]:
    source, body = definition.source, definition.node.body
    first = body[min(ast.get_docstring(definition.node) is not None, len(body) - 1)]
    line = first_line(first) if isinstance(first, Function | ast.ClassDef) else first.lineno
    before = source.text[source.offset(first.lineno) : source.offset(first.lineno, first.col_offset)]
    if before.isspace():
        yield source.offset(line), 0, 0, f"{before}{TRIPWIRE}\n"
    else:
        yield source.span(first)[0], 0, 0, f"{TRIPWIRE}; "


def _disguise(definition: Definition) -> Iterator[Insertion]:
    for node, before, after in _disguises(definition):
        start, end = definition.source.span(node)
        # Where two meet at one place, the wider opens first and closes last.
        yield from ((start, 1, start - end, before), (end, 0, end - start, after))


def _disguises(definition: Definition) -> Iterator[tuple[ast.expr, str, str]]:
    for statement in definition.body:
        node = statement.node
        # pytest spells out a failed `assert`, and a test may read that.
        if isinstance(node, ast.match_case | ast.ClassDef | ast.Assert):
            continue
        if value := _computed_value(node):
            yield value, "((", "), 'control')[0]"
        for part in head_parts(node):
            if part is not getattr(node, "annotation", None):
                yield from ((literal, "(lambda: (", "))()") for literal in _literals(part))


def _computed_value(statement: ast.AST) -> ast.expr | None:
    value = getattr(statement, "value", None) or getattr(statement, "test", None) or getattr(statement, "exc", None)
    return value if isinstance(value, ast.expr) and not isinstance(value, ast.Constant) else None


def _literals(node: ast.AST) -> Iterator[ast.Constant]:
    if isinstance(node, ast.Constant):
        yield node
    elif not isinstance(node, ast.JoinedStr) and type(node).__name__ != "TemplateStr":
        for child in ast.iter_child_nodes(node):
            yield from _literals(child)
