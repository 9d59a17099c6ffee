"""Finds broken uses of objects whose type is not known, where only one class of the project can be meant."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cached_property

from tracegate_validation.change.imports import imported_by
from tracegate_validation.references.comparison import BrokenUse, Comparison
from tracegate_validation.references.environment import Environment
from tracegate_validation.references.signatures import is_called_differently, methods, misfit
from tracegate_validation.source.classes import assigned_attributes, common_attributes, members
from tracegate_validation.source.namespace import Namespace
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_constant, last_name

TEMPLATE_TAG = re.compile(r"\{[{%].*?[%}]\}")


class UntypedUses:
    def __init__(self, comparison: Comparison, environment: Environment) -> None:
        self._sides = comparison
        self._new = comparison.new
        self._environment = environment

    def uses(self) -> Iterator[BrokenUse]:
        """Yield the uses of attributes that are gone, and the calls that no longer fit their method."""
        yield from self._misfitting_calls()
        for owner, name in self._removed():
            problem = f"No class in the project has `{name}` any more; `{owner}` had it."
            for path, line in (*self._in_code(owner, name), *self._in_templates(owner, name)):
                yield BrokenUse(path, line, f"{owner}.{name}", problem)

    def _misfitting_calls(self) -> Iterator[BrokenUse]:
        old, new = (methods(map(side.namespace, self._sides.changed)) for side in (self._sides.old, self._new))
        for (owner, name), method in new.items():
            if (earlier := old.get((owner, name))) and is_called_differently(earlier, method):
                for path, call, is_discarded in self._calls_of(owner, method):
                    if (problem := misfit(call, method, is_discarded)) and not misfit(call, earlier, is_discarded):
                        yield BrokenUse(path, call.lineno, f"{name}()", f"`{owner}.{name}` {problem}.")

    def _calls_of(self, owner: str, method: Function) -> Iterator[tuple[str, ast.Call, bool]]:
        """Yield each untouched call that can only be of this method, and whether its result is thrown away."""
        if self._has_namesake(method.name):
            return
        for namespace in self._new.mentioning(f".{method.name}"):
            discarded = {node.value for node in namespace.needed if isinstance(node, ast.Expr)}
            for call in namespace.needed:
                if isinstance(call, ast.Call) and self._is_old_call(namespace, call, owner, method.name):
                    yield namespace.source.path, call, call in discarded

    def _has_namesake(self, name: str) -> bool:
        namesakes = [node for node in self._new.nodes_near(name) if isinstance(node, Function) and node.name == name]
        return len(namesakes) > 1 or name in assigned_attributes(self._new.nodes_near(name))

    def _is_old_call(self, namespace: Namespace, call: ast.Call, owner: str, name: str) -> bool:
        receiver = _receiver(call.func, name)
        if receiver is None or namespace.spelling(receiver) is not None or last_name(receiver)[:1].isupper():
            return False
        source = namespace.source
        is_old = all(self._sides.is_old(source.path, line) for line in source.lines[call.lineno - 1 : call.end_lineno])
        return is_old and (self._is_named_after_plain(owner, receiver) or self._is_nobody_elses(name))

    def _removed(self) -> Iterator[tuple[str, str]]:
        old, new = (self._members(map(side.namespace, self._sides.changed)) for side in (self._sides.old, self._new))
        for name in sorted(old.keys() - new.keys()):
            if not name.startswith("__") and not self._may_still_exist(old[name], name):
                yield old[name], name

    def _members(self, files: Iterator[Namespace | None]) -> dict[str, str]:
        classes = (node for file in files if file for node in file.nodes if isinstance(node, ast.ClassDef))
        return {name: node.name for node in classes for name in members([node])}

    def _may_still_exist(self, owner: str, name: str) -> bool:
        classes = self._sides.new_classes
        return (
            name in members(classes.near(name))
            or name in assigned_attributes(self._new.nodes_near(name))
            or classes.make_attributes(classes.lineage(owner))
            or self._sides.newly_quotes(name)
        )

    def _in_code(self, owner: str, name: str) -> Iterator[tuple[str, int]]:
        for namespace in self._new.mentioning(name):
            path = namespace.source.path
            for node in namespace.needed:
                receiver = _receiver(node, name)
                # The type checker knows what an imported name is.
                if receiver is None or namespace.spelling(receiver) is not None:
                    continue
                line = getattr(node, "end_lineno", 1)
                if self._sides.is_old(path, namespace.source.lines[line - 1]) and self._is_meant(owner, name, receiver):
                    yield path, line

    def _is_meant(self, owner: str, name: str, receiver: ast.expr) -> bool:
        """Whether the object is named after the class, or else nothing else that it could be has such an attribute."""
        if self._is_named_after_plain(owner, receiver):
            return True
        if _is_named_after(last_name(receiver), owner) and name in self._fields(owner):
            return True
        is_made_elsewhere = any(_may_make(node, name) for node in self._new.nodes_near(name))
        return not is_made_elsewhere and self._is_nobody_elses(name)

    def _is_named_after_plain(self, owner: str, receiver: ast.expr) -> bool:
        classes = self._sides.new_classes
        lineage = classes.lineage(owner)
        return bool(lineage) and classes.is_plain(lineage) and _is_named_after(last_name(receiver), owner)

    def _is_nobody_elses(self, name: str) -> bool:
        return name not in common_attributes() and not self._is_in_a_library(name)

    def _fields(self, owner: str) -> set[str]:
        """A model's fields are its own, where a method may have overridden one of the framework's."""
        bodies = (node.body for node in self._sides.old_classes.named(owner) if self._sides.new_classes.named(owner))
        return {last_name(each.target) for body in bodies for each in body if isinstance(each, ast.AnnAssign)}

    def _in_templates(self, owner: str, name: str) -> Iterator[tuple[str, int]]:
        use = re.compile(rf"(\w+)\.{name}\b")
        for path, text in self._templates.items():
            for number, line in enumerate(text.split("\n") if f".{name}" in text else (), 1):
                receivers = (each for each in use.findall(" ".join(TEMPLATE_TAG.findall(line))))
                if any(
                    _is_named_after(each, owner) and self._is_meant(owner, name, ast.Name(each)) for each in receivers
                ):
                    yield path, number

    @cached_property
    def _templates(self) -> dict[str, str]:
        checkout = self._sides.checkout
        paths = (path for path in checkout.work.entries if "/templates/" in f"/{path}")
        return {path: self._new.text(path) for path in paths if checkout.kinds.is_product_data(path)}

    def _is_in_a_library(self, name: str) -> bool:
        word = re.compile(rb"%b\b(?<=[ .'\"]%b)" % (name.encode(), name.encode()))
        files = (file for module in self._libraries for file in self._environment.sources_of(module))
        return self._has_unseen_library or any(word.search(file.read_bytes()) for file in files)

    @cached_property
    def _libraries(self) -> set[str]:
        """The top-level modules that the product imports from outside itself."""
        return {
            top
            for namespace in self._new.mentioning("import")
            for node in namespace.needed
            for dotted, level, _ in imported_by(node)
            if not level and self._new.place(top := dotted.partition(".")[0], namespace.source.path) is None
        }

    @cached_property
    def _has_unseen_library(self) -> bool:
        outside = self._libraries - sys.stdlib_module_names
        return not all(any(self._environment.sources_of(module)) for module in outside)


def _receiver(node: ast.AST, name: str) -> ast.expr | None:
    match node:
        case ast.Attribute(ctx=ast.Load()) if node.attr == name:
            return node.value
        case ast.Call(func=ast.Name(id="getattr"), args=[receiver, spelt]) if is_constant(spelt, name):
            return receiver
    return None


def _may_make(node: ast.AST, name: str) -> bool:
    """A keyword or a string can name the attribute of a namespace, a named tuple, a row or a parsed option."""
    if isinstance(node, ast.Call) and last_name(node.func) != "getattr":
        return name in _quoted_words(node) or any(keyword.arg == name for keyword in node.keywords)
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name


def _quoted_words(node: ast.AST) -> set[str]:
    strings = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return {word for text in strings for word in re.findall(r"\w+", str(text).replace("-", "_").lstrip("_"))}


def _is_named_after(variable: str, owner: str) -> bool:
    return f"_{variable.lower()}".endswith("_" + re.sub(r"(?<=[a-z])(?=[A-Z])", "_", owner).lower().strip("_"))
