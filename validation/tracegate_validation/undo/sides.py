"""One side of a change, with what comparing it needs to know about the whole project."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from tracegate_validation.source.classes import Classes, members
from tracegate_validation.source.definitions import definitions, definitions_by_id
from tracegate_validation.source.modules import MAX_HOPS, Import, Module, words
from tracegate_validation.source.namespace import Namespace
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.project import Project
from tracegate_validation.source.scopes import Scopes, scopes_of
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import all_nodes, last_name
from tracegate_validation.undo.callees import Callees
from tracegate_validation.undo.formulas import returned_by
from tracegate_validation.undo.lint_fixes import dump
from tracegate_validation.undo.normal_form import NormalForm, is_literal
from tracegate_validation.undo.prose import Prose
from tracegate_validation.undo.usage import Usage, is_plain_decorator
from tracegate_validation.undo.versions import SupportedVersions

READS_ANNOTATIONS = re.compile(
    r"^\s*(from|import) (pydantic|fastapi|sqlmodel|sqlalchemy|msgspec|typer|litestar|ninja|strawberry|beartype"
    r"|typeguard|cattrs?|dacite|mashumaro|dataclasses_json|marshmallow_dataclass|cyclopts|tyro|mcp|fastmcp|injector"
    r"|pandera|beanie)|get_type_hints|get_annotations|__annotations__",
    re.M,
)
# A route's or a command's parameters are parsed by their types, and a registered function is chosen by them.
TYPED_DECORATORS = frozenset({"get", "post", "put", "patch", "delete", "api_route", "websocket", "register", "tool"})
NAMING_FIELDS = frozenset({"id", "attr", "name", "arg", "asname"})


class Side:
    """The base or the work tree. `sources` are its changed product files."""

    def __init__(
        self, project: Project, sources: Mapping[str, Source], prose: Prose, versions: SupportedVersions
    ) -> None:
        self.project = project
        self.sources = sources
        self.prose = prose
        self.versions = versions
        self.usage = Usage(project)
        self.callees = Callees(project, sources)
        self.other = self
        # The names that the change took from one file to another, and the constants that only one side has.
        self.moved: frozenset[str] = frozenset()
        self.own_literals: dict[str, ast.expr] = {}
        self._forms: dict[Source, NormalForm] = {}
        self._modules: dict[str, tuple[Module, Namespace] | None] = {}
        self._reads_annotations: dict[ast.AST, bool] = {}
        self._qualified_names = cache(_qualified_names)

    def form(self, source: Source) -> NormalForm:
        if source not in self._forms:
            self._forms[source] = NormalForm(source, self)
        return self._forms[source]

    @cached_property
    def top_level(self) -> dict[tuple[str, str], ast.stmt]:
        """The functions, classes and variables that the changed files define once, by path and name."""
        found = ((path, Module(source).bindings) for path, source in self.sources.items())
        return {
            (path, name): nodes[0]
            for path, bindings in found
            for name, statements in bindings.items()
            if len(nodes := [each for each in statements if defined_name(each) and not _is_overload(each)]) == 1
        }

    @cached_property
    def identifiers(self) -> frozenset[str]:
        """Every name in the changed files' code."""
        return frozenset(name for source in self.sources.values() for name in identifiers(source.tree))

    def literals(self, other: "Side") -> Iterator[tuple[str, ast.expr]]:
        """Yield the origin and the value of each constant whose name the other side lacks."""
        for (path, name), node in self.top_level.items():
            if value := self._literal_of(path, node, other):
                yield self.own(path, name), value
            for field in node.body if isinstance(node, ast.ClassDef) else ():
                constant = defined_name(field) or ""
                value = self._literal_of(path, field, other) if constant.isupper() else None
                if value and (origin := self._class_origin(name, constant)):
                    yield origin, value

    def _literal_of(self, path: str, node: ast.stmt, other: "Side") -> ast.expr | None:
        value = getattr(node, "value", None)
        is_own = is_literal(value) and defined_name(node) not in other.identifiers
        return value if is_own and self._is_set_once(path, node) else None

    def _class_origin(self, owner: str, name: str) -> str | None:
        """Return `.NAME`, or `.CLASS.NAME` if several classes have the name. None if a subclass overrides it."""
        classes = Classes(self.project)
        others = [each.name for each in classes.near(name) if each.name != owner and name in members([each])]
        is_overridden = any(each.name == owner for each in classes.lineage(*others))
        return None if is_overridden else f".{owner}.{name}" if others else f".{name}"

    def _is_set_once(self, path: str, node: ast.stmt) -> bool:
        target = getattr(node, "target", None) or vars(node)["targets"][0]
        scopes = self.form(self.sources[path]).scopes
        # Another class's field of that name is another variable.
        homes = [scopes.scope(each) if isinstance(each, ast.Name) else None for each in scopes.bindings(target)]
        return sum(home is scopes.scope(target) or not isinstance(home, ast.ClassDef) for home in homes) == 1

    def parameters_for(self, scopes: Scopes, call: ast.Call) -> list[str]:
        """Return the positional parameters of the project's function that is called, if both sides agree on them."""
        ours = self.callees.of(scopes, call)
        theirs = ours and self.other.callees.of(scopes, call)
        return ours.positional if ours and theirs and ours.positional == theirs.positional else []

    def literal_named(self, origin: str) -> ast.expr | None:
        return self.own_literals.get(origin)

    def assigns_otherwise(self, source: Source, assignment: ast.Assign, name: str) -> bool:
        function = self._qualified_names(source)[scopes_of(source).parent[assignment]]
        versions = self.other._variables.get(function, ())
        return any(name in names and dump(assignment) not in assignments for names, assignments in versions)

    @cached_property
    def _variables(self) -> dict[str, list[tuple[set[str], set[str]]]]:
        """For the functions of each qualified name: the variables that they mention, and their own assignments."""
        found = defaultdict(list)
        for each in definitions_by_id(self.sources.values()).values():
            names = {node.id for node in all_nodes(each.node) if isinstance(node, ast.Name)}
            assignments = {dump(node) for node in each.node.body if isinstance(node, ast.Assign)}
            found[each.qualified_name].append((names, assignments))
        return found

    @cached_property
    def formulas(self) -> dict[str, tuple[Source, ast.stmt, ast.expr]]:
        """The one-line functions whose names the other side lacks, by origin. None of them calls another."""
        own = {key: node for key, node in self.top_level.items() if key[1] not in self.other.identifiers}
        names = {name for (_, name), node in own.items() if returned_by(node)}
        return {
            self.own(path, name): (self.sources[path], node, value)
            for (path, name), node in own.items()
            if (value := returned_by(node)) and names.isdisjoint(identifiers(value)) and self._is_only(path, name)
        }

    def _is_only(self, path: str, name: str) -> bool:
        source = self.sources[path]
        return len(Module(source).bindings[name]) == 1 and not re.search(rf"\bglobal\b.*\b{name}\b", source.text)

    def formula_named(self, origin: str) -> tuple[list[str], ast.expr] | None:
        if self.other is self or origin not in self.formulas:
            return None
        source, function, value = self.formulas[origin]
        form, signature = self.form(source), vars(function)["args"]
        return [form.tree(each).arg for each in (*signature.posonlyargs, *signature.args)], form.tree(value)

    def own(self, path: str, name: str) -> str:
        return f":{name}" if name in self.moved else f"{path}:{name}"

    def origin(self, path: str, dotted: str, hops: int = MAX_HOPS) -> str | None:
        level = len(dotted) - len(dotted.lstrip("."))
        parts, modules = dotted[level:].split("."), self.project.modules
        if not level and (hasattr(builtins, dotted) or modules.find(parts[0], path) is None):
            return dotted
        if (place := modules.find(".".join(parts), path, level)) is not None:
            return f"{place}:"
        place = modules.find(".".join(parts[:-1]), path, level)
        file = None if place is None else modules.file_at(place)
        return self._defined_in(file, parts[-1], hops) if file else None

    def _defined_in(self, path: str, name: str, hops: int) -> str:
        """Follow a name that a module offers through the imports that pass it on."""
        if hops and (parsed := self._module(path)):
            module, namespace = parsed
            nodes = module.statements_binding(name)
            if len(nodes) == 1 and isinstance(nodes[0], Import) and (dotted := namespace.spelling(ast.Name(name))):
                return self.origin(path, dotted, hops - 1) or self.own(path, name)
            if not nodes and (found := self.project.modules.definition(path, name)):
                return self.own(*found)
        return self.own(path, name)

    def _module(self, path: str) -> tuple[Module, Namespace] | None:
        if path not in self._modules:
            module = Module(self.sources[path]) if path in self.sources else self.project.modules.get(path)
            self._modules[path] = (module, Namespace(module.source)) if module else None
        return self._modules[path]

    def reads_annotations(self, source: Source, owner: ast.AST) -> bool:
        if owner not in self._reads_annotations:
            self._reads_annotations[owner] = self._has_reader(source, owner)
        return self._reads_annotations[owner]

    def _has_reader(self, source: Source, owner: ast.AST) -> bool:
        if isinstance(owner, Function):
            return _has_typed_decorator(source, owner)
        if not isinstance(owner, ast.ClassDef) or not (owner.bases or owner.decorator_list or owner.keywords):
            return False
        if "Protocol" in words(" ".join(map(ast.unparse, owner.bases))):
            return False
        lineage = Classes(self.project).lineage(*map(last_name, owner.bases))
        homes = (each.source.text for kind in lineage for each in self.project.mentioning(f"class {kind.name}"))
        return any(map(READS_ANNOTATIONS.search, (source.text, *homes)))


def defined_name(node: ast.AST) -> str | None:
    """Return the one name that a `def`, a `class` or a plain assignment defines."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return node.name if isinstance(node, Function | ast.ClassDef) else None


def _qualified_names(source: Source) -> dict[ast.AST, str]:
    return {each.node: each.qualified_name for each in definitions(source)}


def _is_overload(node: ast.AST) -> bool:
    return "overload" in map(last_name, getattr(node, "decorator_list", ()))


def identifiers(tree: ast.AST) -> Iterator[str]:
    """Yield every name that the code mentions, of whatever kind."""
    for node in all_nodes(tree):
        for field in node._fields:
            if field in NAMING_FIELDS and isinstance(name := getattr(node, field, None), str):
                yield name


def _has_typed_decorator(source: Source, function: Function) -> bool:
    acting = [each for each in function.decorator_list if not is_plain_decorator(each)]
    names = {last_name(getattr(each, "func", each)) for each in acting}
    return bool(names & TYPED_DECORATORS or (acting and READS_ANNOTATIONS.search(source.text)))
