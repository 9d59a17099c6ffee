"""Finds names in strings, settings and entry points, such as "shop.tasks:remind", that no longer lead anywhere."""

import ast
import posixpath
import re
from collections.abc import Iterator

from tracegate_contracts.change import Kind
from tracegate_validation.change.imports import DOTTED_NAME
from tracegate_validation.references.comparison import BrokenUse, Comparison
from tracegate_validation.settings.dependency_lists import PACKAGING_FILES
from tracegate_validation.source.classes import members
from tracegate_validation.source.modules import module_name, words
from tracegate_validation.source.namespace import Namespace
from tracegate_validation.source.project import Project
from tracegate_validation.source.syntax import is_prose, last_name

SETTINGS_FILE = re.compile(r"(?i)(.*/)?(setup\.py|procfile|dockerfile[^/]*|[^/]*\.(toml|cfg|ini|conf|ya?ml|service))")
ENTRY_POINT = re.compile(r"""\s*["']?[\w.-]+["']?\s*=\s*["']?([\w.]+:[\w.]+)""")
# In a settings file, a name that is loaded stands after a sign or a word. One that opens its line is a key.
VALUE = re.compile(rf"""(?:[=:-]|\w)\s*["' ]({DOTTED_NAME.pattern})(?![\w/*-]|\.\W)""")
# Loggers, linters and type checkers take the names of modules too, and are not hurt when one goes.
HARMLESS_LINE = re.compile(r"(?i)\s*(#|;|-? ?(name|qualname|module|logger|source|omit|exclude)\w*\s*[=:])")


class DottedNames:
    def __init__(self, comparison: Comparison) -> None:
        self._sides = comparison
        self._new, self._old = comparison.new, comparison.old

    def uses(self) -> Iterator[BrokenUse]:
        lost = self._lost_words()
        for path, line, dotted in (*self._in_code(lost), *self._in_settings(lost)):
            if _resolves(self._old, dotted, path) and self._is_missing(dotted, path):
                yield BrokenUse(path, line, dotted)
        yield from self._new_entry_points()

    def _lost_words(self) -> set[str]:
        """The names that a changed file defined and no longer does, and those of the modules that went."""
        lost = set()
        for path in self._sides.changed:
            old, new = (_defined(side.namespace(path)) for side in (self._old, self._new))
            lost |= old - new
            if path not in self._new.tree.entries:
                lost |= {module_name(path), *path.split("/")[:-1]}
        return lost

    def _in_code(self, lost: set[str]) -> Iterator[tuple[str, int, str]]:
        quoted = re.compile(rf"""["']({DOTTED_NAME.pattern})["']""")
        for path in self._new.product if lost else ():
            if lost & words(" ".join(quoted.findall(self._new.text(path)))) and (file := self._new.namespace(path)):
                yield from ((path, line, text) for line, text in _loaded_strings(file) if not self._is_label(text))

    def _in_settings(self, lost: set[str]) -> Iterator[tuple[str, int, str]]:
        for path in filter(self._is_settings_file, self._new.tree.entries if lost else ()):
            for number, line in enumerate(self._new.text(path).split("\n"), 1):
                names = () if HARMLESS_LINE.match(line) else (*VALUE.findall(line), *ENTRY_POINT.findall(line))
                yield from ((path, number, name) for name in names if lost & words(name) and not self._is_label(name))

    def _is_settings_file(self, path: str) -> bool:
        if not SETTINGS_FILE.fullmatch(path):
            return False
        return self._sides.checkout.kinds.of(path) is Kind.DATA or path in self._packaging_files()

    def _packaging_files(self) -> list[str]:
        return [posixpath.join(self._sides.checkout.folder, name) for name in PACKAGING_FILES]

    def _is_label(self, dotted: str) -> bool:
        """A change that writes the old name out anew keeps it on purpose: as a task's name, or an alias."""
        return self._sides.newly_quotes(dotted)

    def _is_missing(self, dotted: str, path: str) -> bool:
        return _resolves(self._new, dotted, path) is False or self._new.place(_parts(dotted)[0], path) is None

    def _new_entry_points(self) -> Iterator[BrokenUse]:
        for path in self._packaging_files():
            for number, line in enumerate(self._new.text(path).split("\n"), 1):
                for dotted in ENTRY_POINT.findall(line):
                    if dotted not in self._old.text(path) and _resolves(self._new, dotted, path) is False:
                        yield BrokenUse(path, number, dotted)


def _parts(dotted: str) -> list[str]:
    return re.split("[.:]", dotted)


def _resolves(project: Project, dotted: str, user: str) -> bool | None:
    """Whether the name leads to something in the project; None where that cannot be told."""
    first, *rest = _parts(dotted)
    if (place := project.place(first, user)) is None:
        return None
    while rest and project.modules.has(posixpath.join(place, rest[0])):
        place = posixpath.join(place, rest.pop(0))
    return _is_in_module(project, place, rest) if rest else True


def _is_in_module(project: Project, place: str, names: list[str]) -> bool | None:
    namespace = project.namespace(project.modules.file_at(place) or "")
    if namespace and names[0] in namespace.bound:
        return _has_member(namespace, *names[:2]) if names[1:] else True
    return None if project.may_have(place, names[0]) or (namespace and "*" in namespace.bound) else False


def _has_member(namespace: Namespace, owner: str, name: str) -> bool:
    classes = [node for node in namespace.nodes if isinstance(node, ast.ClassDef) and node.name == owner]
    return not classes or any(node.bases or node.decorator_list for node in classes) or name in members(classes)


def _defined(namespace: Namespace | None) -> set[str]:
    classes = (node for node in (namespace.nodes if namespace else ()) if isinstance(node, ast.ClassDef))
    return members(classes).union(namespace.bound if namespace else ())


def _loaded_strings(namespace: Namespace) -> Iterator[tuple[int, str]]:
    """The dotted names in strings, less those that only label something."""
    labels = {label for node in namespace.needed for label in _labels(node)}
    for node in namespace.needed:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in labels:
            yield from [(node.lineno, node.value)] if DOTTED_NAME.fullmatch(node.value) else ()


def _labels(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Expr() if is_prose(node):
            return [node.value]
        case ast.keyword(arg="name" | "id" | "dispatch_uid"):
            return [node.value]
        case ast.Dict():
            # Django's MIDDLEWARE is a list, but Scrapy's is a dictionary of priorities.
            pairs = zip(node.keys, node.values, strict=True)
            return [key for key, value in pairs if key and not isinstance(getattr(value, "value", None), int)]
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.Call() if re.search(r"(?i)log|warn|deprecat|reverse|redirect|url", last_name(node.func)):
            return node.args
    return []
