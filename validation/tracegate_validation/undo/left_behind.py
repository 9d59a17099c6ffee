"""Makes the edits that bring along what code used in the file that it moved out of."""

import ast
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tracegate_validation.source.modules import Module, bound_by
from tracegate_validation.source.parsing import Source
from tracegate_validation.undo.edit import Edit, Splice, described, ended, lines_of
from tracegate_validation.undo.imported import imports_of
from tracegate_validation.undo.lint_fixes import dump
from tracegate_validation.undo.normal_form import NormalForm
from tracegate_validation.undo.sides import defined_name
from tracegate_validation.undo.usage import is_registered


def left_behind(old: NormalForm, new: NormalForm, moves: Mapping[ast.stmt, ast.stmt]) -> Iterator[Edit]:
    """Yield an edit for each name of the old file's that the new file lacks, or by which it means something else.

    `moves` holds what each statement that came from the old file was there. Only the second kind asks for a test.
    """
    source, module = new.source, Module(new.source)
    first = lines_of(list(moves)).start
    rebound = {name for now, was in moves.items() for name in _rebound(_reads(old, was), _reads(new, now))}
    for order, (node, text) in enumerate(_usable(old, source)):
        (name,) = bound_by(node)
        own = module.bindings.get(name, [])
        line = max(first, lines_of(own).stop)
        splice = Splice(source.offset(line), source.offset(line), (_on_a_new_line(source, line, text),), order)
        edit = Edit(source, (splice,), f"{source.path}::<module>", first, "", (node,), old_source=old.source)
        if not own:
            yield replace(edit, asks=False)
        elif name in rebound and dump(node) not in map(dump, own):
            yield replace(edit, line=own[0].lineno, description=described(text, module.text(own[0])))


def _on_a_new_line(source: Source, line: int, text: str) -> str:
    is_open = line > len(source.lines) and not source.text.endswith(("\n", "\r"))
    return ended("", source.text) * is_open + ended(text, source.text)


def _usable(old: NormalForm, new: Source) -> Iterator[tuple[ast.stmt, str]]:
    """Yield the old file's imports and plain definitions that would work in the new one, each with its text."""
    is_beside = posixpath.dirname(old.source.path) == posixpath.dirname(new.path)
    for each in imports_of(old):
        if not each.scope and (is_beside or each.dotted[0] != "."):
            yield each.alone, ast.unparse(each.alone)
    module = Module(old.source)
    for node in module.body:
        if defined_name(node) and not is_registered(node):
            yield node, module.text(node)


def _reads(side: NormalForm, statement: ast.stmt) -> dict[str, str]:
    """Return what each dotted name in the statement stands for, leaving out those in messages and annotations."""
    acting = side.key(statement)
    nodes = (each for each in ast.walk(statement) if isinstance(each, ast.Name | ast.Attribute))
    whole = (each for each in nodes if not isinstance(side.scopes.parent[each], ast.Attribute))
    return {ast.unparse(each): key for each in whole if (key := side.key(each)) in acting}


def _rebound(was: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    return (dotted.partition(".")[0] for dotted in was.keys() & now.keys() if was[dotted] != now[dotted])
