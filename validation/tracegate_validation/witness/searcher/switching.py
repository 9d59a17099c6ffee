"""Switches the loaded modules between the work tree's code and another version's."""

import __future__

import ast
import copy
import functools
import gc
import os
import sys
from abc import ABCMeta
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import decode_source
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .snapshots import identity, is_project_file

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
MISSING: Any = object()
real_path = functools.cache(os.path.realpath)


class CannotSwitchError(Exception):
    """The version differs in something that only an import can bring in."""


class File:
    """One of the work tree's Python files, parsed."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.lines = decode_source(file.read()).split("\n")
        self.path = path
        self.tree = ast.parse("\n".join(self.lines))

    @functools.cached_property
    def functions(self) -> list[tuple[Function, tuple[Scope, ...]]]:
        return list(functions_in(self.tree, ()))

    @functools.cached_property
    def texts(self) -> list[str]:
        """Its strings of middling length, less the docstrings."""
        nodes = list(ast.walk(self.tree))
        prose = {node.value for node in nodes if type(node) is ast.Expr}
        values = (node.value for node in nodes if type(node) is ast.Constant and node not in prose)
        return [each for each in values if isinstance(each, str) and 8 < len(each) < 400]


parsed = functools.cache(File)
_dumped = functools.cache(ast.dump)
_parse = functools.lru_cache(maxsize=16)(ast.parse)


def functions_in(node: ast.AST, parents: tuple[Scope, ...]) -> Iterator[tuple[Function, tuple[Scope, ...]]]:
    """Yield each function beneath the node, with the classes and functions around it."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            if isinstance(child, Function):
                yield child, parents
            yield from functions_in(child, (*parents, child) if isinstance(child, Scope) else parents)


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


class Heap:
    """The project's loaded modules, live functions and caches."""

    def __init__(self, repository: str) -> None:
        self.repository = repository
        self.modules: dict[str, ModuleType] = {}
        self.functions: dict[str, list[FunctionType]] = {}
        self.caches: list[Any] = []
        gc.unfreeze()
        self.scan()

    def scan(self) -> None:
        """Add what has been made since the last scan."""
        for module in list(sys.modules.values()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and self.owns(file):
                self.modules[real_path(file)] = module
        cache: Any = type(real_path)
        for each in [each for each in gc.get_objects() if type(each) is FunctionType or type(each) is cache]:
            code = getattr(each.__wrapped__ if type(each) is cache else each, "__code__", None)
            if code and self.owns(code.co_filename):
                home = (
                    self.caches if type(each) is cache else self.functions.setdefault(real_path(code.co_filename), [])
                )
                home.append(each)
        # Frozen objects are left out of the next scan, and a fork need not copy their pages.
        gc.freeze()

    @functools.cache  # noqa: B019 - there is one heap in a process
    def owns(self, file: str) -> bool:
        return (
            "-packages/" not in file and not file.startswith("<") and is_project_file(real_path(file), self.repository)
        )


class Altered(NamedTuple):
    """A function that the version alters, or one that reads a name that it alters."""

    path: str
    node: Function
    parents: tuple[Scope, ...]
    # The version's function has other parameters, so the same arguments need not mean the same.
    is_reshaped: bool = False

    @property
    def name(self) -> str:
        return ".".join(scope.name for scope in (*self.parents, self.node))

    @property
    def is_public(self) -> bool:
        names = [scope.name for scope in (*self.parents, self.node)]
        nested = any(isinstance(scope, Function) for scope in self.parents)
        return not nested and not any(name.startswith("_") and not name.endswith("__") for name in names)


class Switch:
    """Holds the assignments that turn the loaded code into the version. Making one alters nothing that is in use."""

    def __init__(self, heap: Heap, files: dict[str, str | None]) -> None:
        self.heap = heap
        self.altered: list[Altered] = []
        # The statements that differ, in both versions.
        self.nodes: list[ast.AST] = []
        # The work tree's lines that differ, where the version is one edit inside a function's body.
        self.lines = range(0)
        # Whether only functions' code is swapped, which acts just as an import of the version would.
        self.is_exact = True
        # The identities of the version's code objects.
        self.codes: set[int] = set()
        # The version differs in something that only an import can bring in, so `turn` is not enough.
        self.needs_import = False
        # The classes in which it gives an attribute another value.
        self.classes: set[type] = set()
        self._assignments: list[tuple[Any, str, Any, Any]] = []
        for name, content in files.items():
            path = real_path(os.path.join(heap.repository, name))
            with self._or_import():
                if not name.endswith(".py") or (content is not None and path not in heap.modules):
                    raise CannotSwitchError(name)
                if content is not None:
                    self._add_file(parsed(path), decode_source(content.encode("latin-1")).split("\n"), len(files) == 1)

    @contextmanager
    def _or_import(self, *nodes: ast.AST) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.needs_import, self.is_exact = True, False
            self.nodes += nodes

    def turn(self, on: bool) -> None:
        for owner, name, ours, theirs in self._assignments:
            value = theirs if on else ours
            if value is not MISSING:
                setattr(owner, name, value)
            elif name in vars(owner):
                delattr(owner, name)

    def _add_file(self, file: File, lines: list[str], is_alone: bool) -> None:
        module = self.heap.modules[file.path]
        head = shared_start(file.lines, lines)
        tail = shared_start(file.lines[head:][::-1], lines[head:][::-1])
        edited = range(head + 1, max(len(file.lines) - tail, head + 1) + 1)
        around = (
            each for each in file.functions if first_line(each[0]) <= edited[0] and edited[-1] <= last_line(each[0])
        )
        node, parents = next(around, (None, ()))
        # Parsing one function is far quicker than parsing its file.
        other = node and _parse_function(lines, first_line(node), last_line(node) + len(lines) - len(file.lines))
        if node and other and other.name == node.name:
            self._add_function(file, node, other, parents)
            if is_alone and len(self.altered) == 1 and edited[0] >= self.altered[0].node.body[0].lineno:
                self.lines = _whole_statements(self.altered[0].node, edited)
        else:
            self._add_block(file, module, (), file.tree.body, _parse("\n".join(lines)).body, lines)

    def _add_function(self, file: File, node: Function, other: Function, parents: tuple[Scope, ...]) -> None:
        if _dump(node.decorator_list) != _dump(other.decorator_list):
            raise CannotSwitchError(node.name)
        theirs = _by_name([(other, parents), *functions_in(other, (*parents, other))])
        for key, (ours, scopes) in _by_name([(node, parents), *functions_in(node, (*parents, node))]).items():
            if key in theirs and _dump([ours.args, *ours.body]) == _dump([theirs[key][0].args, *theirs[key][0].body]):
                continue
            if key not in theirs or _own_parts(ours) != _own_parts(theirs[key][0]):
                is_reshaped = key in theirs and _parameters(ours) != _parameters(theirs[key][0])
                self.altered.append(Altered(file.path, ours, scopes, is_reshaped))
            for function in self.heap.functions.get(file.path, ()):
                if function.__code__.co_name == ours.name and function.__code__.co_firstlineno == first_line(ours):
                    self._swap(function, ours, theirs[key][0] if key in theirs else None, scopes)
        self.nodes += [node, other]

    def _swap(
        self, function: FunctionType, ours: Function, theirs: Function | None, parents: tuple[Scope, ...]
    ) -> None:
        code = _compiled(theirs, parents, function.__code__) if theirs else None
        if theirs is None or code is None or code.co_freevars != function.__code__.co_freevars:
            raise CannotSwitchError(ours.name)
        self._assignments.append((function, "__code__", function.__code__, code))
        self.codes.update(map(identity, _nested(code)))
        if _defaults(ours) != _defaults(theirs):
            self.is_exact = False
            evaluate = functools.partial(_evaluate, names=function.__globals__)
            arguments = theirs.args
            by_name = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
            keywords = {name.arg: evaluate(default) for name, default in by_name if default}
            self._assignments += [
                (function, "__defaults__", function.__defaults__, tuple(map(evaluate, arguments.defaults))),
                (function, "__kwdefaults__", function.__kwdefaults__, keywords),
            ]

    def _add_block(
        self,
        file: File,
        owner: Any,
        parents: tuple[Scope, ...],
        ours: list[ast.stmt],
        theirs: list[ast.stmt],
        lines: list[str],
    ) -> None:
        """Add the differences between two bodies of a module or a class."""
        old, new = _keyed(ours), _keyed(theirs)
        shared = [key for key in old if key in new and not isinstance(old[key], Function)]
        if shared != [key for key in new if key in shared] and not all(map(_is_import_or_class, map(old.get, shared))):
            raise CannotSwitchError("the order of statements")
        for key, other in new.items():
            node = old.get(key)
            with self._or_import(other):
                if node is None:
                    self._add_statement(file, owner, parents, other)
                elif _text(node, file.lines) != _text(other, lines):
                    self._add_pair(file, owner, parents, node, other, lines)
        kept = {name for node in theirs for name in _bound(node) or ()}
        for node in (node for key, node in old.items() if key not in new):
            with self._or_import(node):
                self._take_out(file, owner, parents, node, kept)

    def _add_pair(
        self, file: File, owner: Any, parents: tuple[Scope, ...], node: ast.stmt, other: ast.stmt, lines: list[str]
    ) -> None:
        if isinstance(node, Function) and isinstance(other, Function):
            self._add_function(file, node, other, parents)
        elif isinstance(node, ast.ClassDef) and isinstance(other, ast.ClassDef):
            heads = [_dump([*each.bases, *each.keywords, *each.decorator_list]) for each in (node, other)]
            if heads[0] != heads[1] or not isinstance(vars(owner).get(node.name), type):
                raise CannotSwitchError(node.name)
            self._add_block(file, vars(owner)[node.name], (*parents, node), node.body, other.body, lines)

    def _take_out(self, file: File, owner: Any, parents: tuple[Scope, ...], node: ast.stmt, kept: set[str]) -> None:
        """Add a statement that only the work tree has. A module can keep a name that the version never reads."""
        if (names := _bound(node)) is None or (_is_decorated(node) and not parents):
            raise CannotSwitchError(ast.unparse(node))
        self.nodes.append(node)
        for name in names if parents else ():
            if name not in kept:
                self._assign(file, owner, parents, name, MISSING)
        if isinstance(node, Function):
            self.altered.append(Altered(file.path, node, parents))

    def _add_statement(self, file: File, owner: Any, parents: tuple[Scope, ...], node: ast.stmt) -> None:
        """Add a statement that only the version has."""
        if (names := _bound(node)) is None or (_is_decorated(node) and not parents):
            raise CannotSwitchError(ast.unparse(node))
        if not names:
            return
        self.nodes.append(node)
        module = vars(self.heap.modules[file.path])
        made = _executed(node, module, owner if parents else None)
        for name in names:
            name = _mangled(name, parents)
            if not parents and name not in module:
                module[name] = made[name]
            elif made[name] is not vars(owner).get(name, MISSING):
                self._assign(file, owner, parents, name, made[name])

    def _assign(self, file: File, owner: Any, parents: tuple[Scope, ...], name: str, value: Any) -> None:
        """Add another value for a name, provided that nothing was worked out from the old one at import."""
        name = _mangled(name, parents)
        ours = vars(owner).get(name, MISSING)
        is_method = FunctionType in (type(ours), type(value))
        is_plain = not parents or is_method or (type(owner) in (type, ABCMeta) and not _is_decorated(parents[-1]))
        if not is_plain or (not is_method and name in _read_at_import(parents[-1] if parents else file.tree)):
            raise CannotSwitchError(name)
        self.is_exact = False
        self.classes.update([owner] if parents else [])
        importers = (
            [] if parents else [each for each in self.heap.modules.values() if vars(each).get(name, MISSING) is ours]
        )
        self._assignments += [(each, name, ours, value) for each in importers or [owner]]
        readers = (each for each in file.functions if name.rpartition("__")[2] in names_in(each[0]))
        self.altered += [
            each for each in (Altered(file.path, *reader) for reader in readers) if each not in self.altered
        ]


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """Return how many items the two begin with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


@functools.cache
def names_in(node: ast.AST) -> frozenset[str]:
    """Return the names and the attributes that the node mentions."""
    found = {getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(node)}
    return frozenset(found | {name.lstrip("_") for name in found})


def _parse_function(lines: list[str], first: int, last: int) -> Function | None:
    is_indented = lines[first - 1][:1].isspace()
    try:
        body = ast.parse(
            "\n" * (first - 1 - is_indented) + "if 1:\n" * is_indented + "\n".join(lines[first - 1 : last])
        ).body
    except SyntaxError:
        return None
    body = body[0].body if len(body) == 1 and isinstance(body[0], ast.If) else body
    return body[0] if len(body) == 1 and isinstance(body[0], Function) else None


def _whole_statements(function: Function, lines: range) -> range:
    """Widen the lines to the start of the statement that they begin in, and to the one after an insertion."""
    starts = sorted({each.lineno for each in ast.walk(function) if isinstance(each, ast.stmt | ast.ExceptHandler)})
    first = max(start for start in starts if start <= lines[0])
    return range(first, min((start for start in starts if start > lines[-1]), default=last_line(function) + 1))


def _text(node: ast.stmt, lines: list[str]) -> list[str]:
    return lines[first_line(node) - 1 : last_line(node)]


def _dump(nodes: list[Any]) -> list[str]:
    return [_dumped(node) for node in nodes if node]


def _parameters(node: Function) -> list[str]:
    return [each.arg for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]


def _defaults(node: Function) -> tuple[list[str], list[str], list[str]]:
    return _dump(node.args.defaults), _dump(node.args.kw_defaults), [each.arg for each in node.args.kwonlyargs]


def _own_parts(node: ast.AST) -> list[Any]:
    """Return the function's tree, less the functions inside it."""
    parts: list[Any] = [type(node)]
    for _, field in ast.iter_fields(node):
        for child in field if isinstance(field, list) else [field]:
            is_node = isinstance(child, ast.AST)
            parts.append(child.name if isinstance(child, Function) else _own_parts(child) if is_node else repr(child))
    return parts


def _by_name(functions: list[tuple[Function, tuple[Scope, ...]]]) -> dict[Any, tuple[Function, tuple[Scope, ...]]]:
    found: dict[Any, tuple[Function, tuple[Scope, ...]]] = {}
    for node, parents in functions:
        key = tuple(scope.name for scope in (*parents, node))
        while key in found:
            key += ("",)
        found[key] = node, parents
    return found


def _keyed(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    """Key definitions by name, from the last since overloads stand first, and other statements by their trees."""
    found: dict[str, ast.stmt] = {}
    for node in reversed(body):
        key = f"{isinstance(node, Function)} {node.name}" if isinstance(node, Scope) else _dumped(node)
        while key in found:
            key += "'"
        if not (isinstance(node, Function) and "overload" in str(_dump(node.decorator_list))):
            found[key] = node
    return dict(reversed(found.items()))


def _is_import_or_class(node: ast.stmt | None) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom | ast.ClassDef)


def _is_decorated(node: ast.AST) -> bool:
    return bool(getattr(node, "decorator_list", None))


def _bound(node: ast.stmt) -> list[str] | None:
    """Return the names that the statement binds, or None if it does more than that."""
    match node:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases) if aliases[0].name != "*":
            is_future = getattr(node, "module", "") == "__future__"
            return [] if is_future else [alias.asname or alias.name.partition(".")[0] for alias in aliases]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()):
            return [name]
        case ast.Expr(value=ast.Constant()) | ast.Pass() | ast.AnnAssign(value=None):
            return []
        case ast.If(test=test) if "TYPE_CHECKING" in names_in(test):
            return []
    return None


def _mangled(name: str, parents: tuple[Scope, ...]) -> str:
    is_mangled = parents and name.startswith("__") and not name.endswith("__")
    return f"_{parents[-1].name.lstrip('_')}{name}" if is_mangled else name


def _read_at_import(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    children = (
        [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
        if isinstance(node, Function)
        else ast.iter_child_nodes(node)
    )
    return {name for child in children for name in _read_at_import(child)}


def _evaluate(node: ast.expr, names: dict[str, Any]) -> Any:
    return eval(compile(ast.Expression(node), "<default>", "eval"), names)


def _executed(node: ast.stmt, module: dict[str, Any], owner: type | None) -> dict[str, Any]:
    """Run a statement of the module, or of one of its classes, and return the names that it binds."""
    body: list[ast.stmt] = [node]
    made: dict[str, Any] = {}
    if owner:
        scope: Any = ast.parse(f"class {owner.__name__}(metaclass=_made): pass").body[0]
        scope.body, body = body, [scope]
        made["_made"] = _Namespace(owner)
    exec(
        compile(ast.Module(body, []), module["__file__"], "exec", __future__.annotations.compiler_flag, True),
        module,
        made,
    )
    return made[owner.__name__] if owner else made


class _Namespace:
    """Stands in for a metaclass, so that a class body runs as part of a class that is already there."""

    def __init__(self, owner: type) -> None:
        self._owner = owner

    def __prepare__(self, name: str, bases: object) -> dict[str, Any]:
        return {key: value for key, value in vars(self._owner).items() if key != "__classcell__"}

    def __call__(self, name: str, bases: object, names: dict[str, Any]) -> dict[str, Any]:
        if "__classcell__" in names:
            names["__classcell__"].cell_contents = self._owner
        return names


def _compiled(node: Function, parents: tuple[Scope, ...], like: CodeType) -> CodeType | None:
    """Compile the function alone, in empty copies of the scopes around it, with the same closure as `like`."""
    inner: Any = copy.copy(node)
    if like.co_freevars:
        inner.body = [*node.body, *ast.parse("\n" * (node.lineno - 1) + f"if 0: {', '.join(like.co_freevars)}").body]
    free = " = ".join([*(name for name in like.co_freevars if name != "__class__"), "None"])
    for scope in reversed(parents):
        outer: Any = ast.parse(
            f"class {scope.name}: pass" if isinstance(scope, ast.ClassDef) else f"def {scope.name}(): {free}"
        )
        outer.body[0].body.append(inner)
        inner = outer.body[0]
    flags = like.co_flags & __future__.annotations.compiler_flag
    codes = _nested(compile(ast.Module([inner], []), like.co_filename, "exec", flags, True))
    return next((code for code in codes if code.co_name == node.name and code.co_firstlineno == first_line(node)), None)


def _nested(code: CodeType) -> list[CodeType]:
    return [code, *(inner for each in code.co_consts if isinstance(each, CodeType) for inner in _nested(each))]
