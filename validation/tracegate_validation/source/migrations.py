"""Reads Django and Alembic migrations: what the framework generated, and which forward steps need a reviewer."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import Gap
from tracegate_validation.repo.trees import Tree
from tracegate_validation.source.column_types import holds_all_values
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Function
from tracegate_validation.source.symbols import ChangedSymbol
from tracegate_validation.source.syntax import is_prose, last_name

DROPS_DATA, RUNS_SQL, UNTESTED, EDITED = (
    f"migration-{code}" for code in ("drops-data", "runs-sql", "untested", "edited")
)
REASONS = {
    DROPS_DATA: "can lose data: it drops a table or a column, or narrows a column's type",
    RUNS_SQL: "runs hand-written SQL",
    UNTESTED: "has a hand-written step that the gate cannot follow",
    EDITED: "was already on the base, so databases that have run it will not get this edit",
}
RISKY_STEPS = {
    **dict.fromkeys(("RemoveField", "DeleteModel", "drop_column", "drop_table"), DROPS_DATA),
    **dict.fromkeys(("RunSQL", "execute", "exec_driver_sql"), RUNS_SQL),
}
FOLDER = re.compile(r"migrat|alembic|versions")
DJANGO_STEP = re.compile(
    r"(Create|Rename)Model|(Add|Alter|Rename)Field|(Add|Remove|Rename)Index(Concurrently)?|(Add|Remove|Alter)Constraint"
    r"|AlterModel(Options|Managers|Table|TableComment)|Alter(Unique|Index)Together|AlterOrderWithRespectTo|\w+Extension"
)
HEADER = frozenset(
    {"revision", "down_revision", "branch_labels", "depends_on"}
    | {"initial", "atomic", "dependencies", "replaces", "run_before", "operations"}
)

# Django fields' definitions, by model and name.
Fields = dict[tuple[str, str], ast.expr]


@lru_cache(maxsize=16)
def is_migration(source: Source) -> bool:
    """Tell whether the file is a Django migration, an Alembic revision or Alembic's `env.py`."""
    if not FOLDER.search(posixpath.dirname(source.path)):
        return False
    body = source.tree.body
    if posixpath.basename(source.path) == "env.py":
        return any(isinstance(node, ast.ImportFrom) and node.module == "alembic" for node in body)
    is_revision = {"revision", "down_revision"} <= set(map(_assigned_name, body))
    return is_revision or _django_class(source) is not None


def without_generated_code(
    symbols: Sequence[ChangedSymbol], before: Mapping[str, Source], work: Tree
) -> tuple[list[ChangedSymbol], list[Gap]]:
    """Keep only the hand-written, forward symbols of migrations. Also return the steps that need a reviewer."""
    kept: list[ChangedSymbol] = []
    gaps: list[Gap] = []
    for source, group in groupby(symbols, lambda symbol: symbol.source):
        if not is_migration(source):
            kept += group
            continue
        changed = list(group)
        kept += filter(None, map(_hand_written, changed))
        is_old = source.path in before and posixpath.basename(source.path) != "env.py"
        gaps += _gaps(source, [(EDITED, changed[0].line)] if is_old else list(_risky_steps(source, work)))
    return kept, gaps


def _gaps(source: Source, steps: list[tuple[str, int]]) -> Iterator[Gap]:
    for code, group in groupby(sorted(steps), lambda step: step[0]):
        lines = [line for _, line in group]
        yield Gap(
            invariants=("coverage",),
            code=code,
            reason=f"The migration {source.path} {REASONS[code]}.",
            evidence="\n".join(f"line {line}: {source.lines[line - 1].strip()[:200]}" for line in lines),
            remedy="Put the edit into a new migration, or have a reviewer confirm it."
            if code == EDITED
            else "Have a reviewer confirm that it is meant, and safe for the data in production.",
            path=source.path,
            line=lines[0],
        )


def _hand_written(symbol: ChangedSymbol) -> ChangedSymbol | None:
    if symbol.definition is None:
        changed = tuple(each for each in symbol.changed if not _is_header(each.node))
        return replace(symbol, changed=changed) if changed else None
    function = symbol.definition.node
    is_generated = function.name.startswith("upgrade") and all(map(_is_alembic_step, function.body))
    return None if is_generated or _only_reverses(symbol.source, function) else symbol


def _is_header(node: ast.AST) -> bool:
    is_class = isinstance(node, ast.ClassDef) and node.name == "Migration"
    return is_class or isinstance(node, ast.Import | ast.ImportFrom) or _assigned_name(node) in HEADER


def _assigned_name(node: ast.AST) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


def _is_alembic_step(node: ast.stmt) -> bool:
    match node:
        case ast.With(items=[ast.withitem(context_expr=call)], body=body):
            return _is_alembic_step(ast.Expr(call)) and all(map(_is_alembic_step, body))
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="op" | "batch_op"), attr=step))):
            return step != "run_async"
        case ast.Expr(value=ast.Call(func=ast.Subscript(value=ast.Call(func=ast.Name(id="globals"))))):
            return True  # how the template for several databases picks one's function
    return isinstance(node, ast.Pass) or is_prose(node)


def _only_reverses(source: Source, function: Function) -> bool:
    """Tell whether the function runs only when the migration is undone."""
    if _django_class(source) is None:
        return function.name.startswith("downgrade")
    steps = (call for call in _calls(source.nodes) if last_name(call.func) == "RunPython")
    reverse = {_argument(step, 1, "reverse_code") for step in steps}
    uses = {node for node in source.nodes if isinstance(node, ast.Name) and node.id == function.name}
    return bool(uses) and uses <= reverse


def _calls(nodes: Iterable[ast.AST]) -> Iterator[ast.Call]:
    return (node for node in nodes if isinstance(node, ast.Call))


def _functions(source: Source) -> Iterator[Function]:
    return (node for node in source.tree.body if isinstance(node, Function))


def _django_class(source: Source) -> ast.ClassDef | None:
    classes = (node for node in source.tree.body if isinstance(node, ast.ClassDef) and node.name == "Migration")
    return next((each for each in classes if "migrations.Migration" in map(ast.unparse, each.bases)), None)


def _argument(call: ast.Call, position: int | None, keyword: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def _risky_steps(source: Source, work: Tree) -> Iterator[tuple[str, int]]:
    """Yield the code and the line of each forward step that needs a reviewer."""
    if _django_class(source):
        risks = _django_risks(source, work)
    else:
        risks = ((_alembic_risk(call), call) for call in _alembic_steps(source))
    return ((code, step.lineno) for code, step in risks if code)


def _django_risks(source: Source, work: Tree) -> Iterator[tuple[str | None, ast.expr]]:
    fields = _earlier_fields(source, work) if "AlterField" in source.text else {}
    for step in _django_steps(source):
        yield _django_risk(step, source, fields), step
        fields = _fields_after(step, fields)


def _alembic_steps(source: Source) -> Iterator[ast.Call]:
    for function in _functions(source):
        if not _only_reverses(source, function):
            yield from _calls(ast.walk(function))


def _alembic_risk(call: ast.Call) -> str | None:
    if last_name(call.func) == "alter_column" and (new := _argument(call, None, "type_")):
        old = _argument(call, None, "existing_type")
        return None if old and holds_all_values(old, new) else DROPS_DATA
    return RISKY_STEPS.get(last_name(call.func))


def _django_steps(source: Source) -> Iterator[ast.expr]:
    for node in getattr(_django_class(source), "body", ()):
        if _assigned_name(node) == "operations":
            yield from _listed_steps(node.value)


def _listed_steps(node: ast.expr | None) -> Iterator[ast.expr]:
    if isinstance(node, ast.List | ast.Tuple):
        yield from (step for each in node.elts for step in _listed_steps(each))
    elif isinstance(node, ast.Call) and last_name(node.func) == "SeparateDatabaseAndState":
        yield from _listed_steps(_argument(node, 0, "database_operations"))
    elif node:
        yield node


def _django_risk(step: ast.expr, source: Source, earlier: Fields) -> str | None:
    if not isinstance(step, ast.Call):
        return UNTESTED
    name = last_name(step.func)
    if name == "RunPython":
        # A function of this file is a symbol, and is measured.
        known = {"noop", *(function.name for function in _functions(source))}
        return None if last_name(_argument(step, 0, "code")) in known else UNTESTED
    if name == "AlterField":
        is_safe = all(holds_all_values(earlier.get(field, new), new) for field, new in _fields_set_by(step))
        return None if is_safe else DROPS_DATA
    return None if DJANGO_STEP.fullmatch(name) else RISKY_STEPS.get(name, UNTESTED)


def _earlier_fields(source: Source, work: Tree) -> Fields:
    """Return each field's last definition in the app's earlier migrations."""
    folder = posixpath.dirname(source.path)
    paths = (path for path in work.entries if posixpath.dirname(path) == folder and path.endswith(".py"))
    fields: Fields = {}
    for path in sorted(path for path in paths if path < source.path):
        with suppress(UnmeasurableError):
            for step in _django_steps(Source.parse(path, work.read(path) or b"")):
                fields = _fields_after(step, fields)
    return fields


def _fields_after(step: ast.expr, fields: Fields) -> Fields:
    if not isinstance(step, ast.Call):
        return fields
    if last_name(step.func) == "RenameModel":
        old, new = _names(step, "old_name", "new_name")
        return {(new if model == old else model, name): field for (model, name), field in fields.items()}
    if last_name(step.func) == "RenameField":
        model, old, new = _names(step, "model_name", "old_name", "new_name")
        return {(model, new) if key == (model, old) else key: field for key, field in fields.items()}
    return fields | dict(_fields_set_by(step))


def _names(step: ast.Call, *parameters: str) -> list[str]:
    return [_lowered(_argument(step, position, name)) for position, name in enumerate(parameters)]


def _fields_set_by(step: ast.Call) -> Iterator[tuple[tuple[str, str], ast.expr]]:
    if last_name(step.func) == "CreateModel":
        for row in getattr(_argument(step, 1, "fields"), "elts", ()):
            if isinstance(row, ast.Tuple) and len(row.elts) == 2:
                yield (_lowered(_argument(step, 0, "name")), _lowered(row.elts[0])), row.elts[1]
    elif field := _argument(step, 2, "field") if last_name(step.func) in {"AddField", "AlterField"} else None:
        model, name = _names(step, "model_name", "name")
        yield (model, name), field


def _lowered(name: ast.expr | None) -> str:
    return str(getattr(name, "value", "")).lower()
