"""Tells whether a definition can matter where no code of the project's names it, as when a framework calls it."""

import ast
import builtins
import re
from collections.abc import Iterator
from functools import cached_property

from tracegate_validation.source.classes import Classes, members
from tracegate_validation.source.modules import Import, Module, flattened, module_name
from tracegate_validation.source.project import Project
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_for_types, last_name, nodes_in

# These wrap a definition, and register it nowhere.
PLAIN_DECORATORS = frozenset(
    """abstractmethod asynccontextmanager cache cached_property classmethod contextmanager dataclass define deleter
    deprecated final frozen getter lru_cache overload override property runtime_checkable setter staticmethod
    total_ordering unique wraps""".split()  # noqa: SIM905
)
# These call no method of a subclass's by a name of their own, and keep no list of their subclasses.
PLAIN_BASES = frozenset(
    {
        "ABC",
        "ABCMeta",
        "Enum",
        "Flag",
        "IntEnum",
        "IntFlag",
        "StrEnum",
        "Generic",
        "NamedTuple",
        "Protocol",
        "TypedDict",
    }
)
# The start of a name that is put together as the program runs: `"visit_" + kind` or `f"on_{event}"`.
NAME_PREFIX = re.compile(r"""['"](_*[a-zA-Z]\w*_)(?:['"]|\{|%s)""")


def is_plain_decorator(node: ast.expr) -> bool:
    return last_name(getattr(node, "func", node)) in PLAIN_DECORATORS


def is_registered(node: ast.AST) -> bool:
    """Tell whether a decorator may hand the definition to something that will use it."""
    return not all(map(is_plain_decorator, getattr(node, "decorator_list", ())))


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def calls_super(node: ast.AST, name: str) -> bool:
    """Tell whether the method calls another of its name, which shows that it overrides one."""
    namesakes = (each for each in ast.walk(node) if isinstance(each, ast.Attribute) and each.attr == name)
    return any(last_name(getattr(each.value, "func", None)) == "super" for each in namesakes)


class Usage:
    """Answers for one side of the change."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._classes = Classes(project)

    def is_used_unseen(self, node: ast.stmt, name: str, owner: ast.AST, path: str) -> bool:
        """Tell whether having this definition, in this class or module, can matter though no code names it."""
        if is_registered(node) or is_special(name) or name.startswith(self._prefixes):
            return True
        if isinstance(owner, ast.ClassDef):
            return self.overrides(owner, name) or self._is_framework_member(node, name, owner)
        return not (name.startswith("_") or self.is_read(name)) and self._can_be_discovered(node, name, owner, path)

    def _can_be_discovered(self, node: ast.stmt, name: str, module: ast.AST, path: str) -> bool:
        if isinstance(node, ast.ClassDef) and self._outside_bases([node, *self._ancestors(node)]):
            return True
        return self._is_quoted(name) or self._is_loaded_by_name(path, module)

    def overrides(self, owner: ast.ClassDef, name: str) -> bool:
        """Tell whether the class would have the member from elsewhere."""
        ancestors = self._ancestors(owner)
        built_in = (getattr(builtins, base, None) for each in (owner, *ancestors) for base in _bases(each))
        return name in members(ancestors) or any(each and hasattr(each, name) for each in built_in)

    def inherited(self, owner: ast.ClassDef, name: str) -> Iterator[ast.stmt]:
        """Yield the definitions of a method in the class's ancestors."""
        bodies = (node for each in self._ancestors(owner) for node in each.body)
        return (node for node in bodies if isinstance(node, Function) and node.name == name)

    def _is_framework_member(self, node: ast.stmt, name: str, owner: ast.ClassDef) -> bool:
        if calls_super(node, name) or self._is_quoted(name):
            return True
        family = [owner, *self._classes.family(owner.name)]
        is_managed = bool(self._outside_bases(family)) or is_registered(owner) or self._is_quoted(owner.name)
        return is_managed and not (self._is_read_on_self(name, family) if name[0] != "_" else self.is_read(name))

    def _is_read_on_self(self, name: str, family: list[ast.ClassDef]) -> bool:
        """Tell whether it is the class's own helper, and not one of the names that frameworks are known to call."""
        nodes = (node for node in nodes_in(family) if isinstance(node, ast.Attribute))
        is_read = any(node.attr == name and last_name(node.value) in {"self", "cls"} for node in nodes)
        return is_read and not re.match(
            r"(get|save|clean|validate|delete|dispatch|perform|has|on|run|handle)(_|$)", name
        )

    def _ancestors(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        return [each for each in self._classes.lineage(*_bases(owner)) if each.name != owner.name]

    def _outside_bases(self, classes: list[ast.ClassDef]) -> set[str]:
        named = {base for each in classes for base in _bases(each)}
        own = {each.name for each in classes if each.name not in _bases(each)}
        return {base for base in named - own - PLAIN_BASES if not hasattr(builtins, base)}

    def is_read(self, name: str) -> bool:
        """Tell whether any product code reads a variable or an attribute of this name."""
        nodes = (node for node in self._project.nodes_near(name) if last_name(node) == name)
        return any(isinstance(vars(node)["ctx"], ast.Load) for node in nodes)

    def _is_quoted(self, name: str) -> bool:
        """Tell whether a string names it, alone or at the end of a dotted path. `__all__` does not count."""
        spelt = re.compile(rf"([\w.]+[.:])?{re.escape(name)}")
        for namespace in self._project.mentioning(name):
            listed = set(nodes_in(Module(namespace.source).bindings.get("__all__", [])))
            strings = (node for node in namespace.nodes if isinstance(node, ast.Constant) and node not in listed)
            if any(isinstance(node.value, str) and spelt.fullmatch(node.value) for node in strings):
                return True
        return False

    def _is_loaded_by_name(self, path: str, module: ast.AST) -> bool:
        """Tell whether the module is one of settings or hooks, whose names a framework looks up."""
        if re.search(r"settings|conf(ig)?|urls|[aw]sgi|hooks|plugin", module_name(path)) or "/settings/" in path:
            return True
        has_code = any(isinstance(node, Function | ast.ClassDef) for node in ast.iter_child_nodes(module))
        return not has_code and not self.is_imported(path)

    def is_imported(self, path: str) -> bool:
        """Tell whether any other product file's imports name this module."""
        name = module_name(path)
        others = (each for each in self._project.mentioning(name) if each.source.path != path)
        imports = (node for each in others for node in each.nodes if isinstance(node, Import))
        return any(re.search(rf"\b{re.escape(name)}\b", ast.unparse(node)) for node in imports)

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        texts = map(self._project.text, self._project.product)
        return tuple(
            {prefix for text in texts if "getattr" in text or "dir(" in text for prefix in NAME_PREFIX.findall(text)}
        )

    def acts_when_imported(self, path: str, seen: frozenset[str] = frozenset()) -> bool:
        """Tell whether importing the project's module can do more than define its names."""
        if path in seen or (module := self._project.modules.get(path)) is None:
            return False
        body = [node for node in module.body if not is_for_types(node) and "__name__ ==" not in module.text(node)[:20]]
        if any(map(self._registers, flattened(body))):
            return True
        return any(self.acts_when_imported(file, seen | {path}) for file in self._parts_loaded(path, body))

    def _parts_loaded(self, path: str, body: list[ast.stmt]) -> Iterator[str]:
        """Yield the files that a package loads, which it often does for no other reason than their effects."""
        for node in body:
            if isinstance(node, ast.ImportFrom) and path.endswith("/__init__.py"):
                for alias in node.names:
                    dotted = f"{node.module or ''}.{alias.name}".lstrip(".")
                    yield from self._project.modules.files_loaded(dotted, path, node.level)

    def _registers(self, node: ast.AST) -> bool:
        if isinstance(node, ast.ClassDef) and not is_registered(node):
            lineage = [node, *self._ancestors(node)]
            return bool(self._outside_bases(lineage)) or "__init_subclass__" in members(lineage[1:])
        if isinstance(node, ast.Assign | ast.AugAssign):
            return any(
                isinstance(each, ast.Attribute | ast.Subscript)
                for each in getattr(node, "targets", None) or [vars(node)["target"]]
            )
        return is_registered(node) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))


def _bases(node: ast.ClassDef) -> list[str]:
    written = [*node.bases, *(each.value for each in node.keywords if each.arg == "metaclass")]
    return [
        last_name(base.value if isinstance(base, ast.Subscript) else getattr(base, "func", base)) for base in written
    ]
