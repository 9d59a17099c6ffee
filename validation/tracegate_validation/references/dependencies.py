"""Holds a changed dependency list against what the tests ran on, and against what the product imports."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from packaging.requirements import Requirement

from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import Gap
from tracegate_validation.change.imports import imported_by
from tracegate_validation.references.comparison import BrokenUse, Comparison
from tracegate_validation.references.environment import Environment
from tracegate_validation.repo.trees import Tree
from tracegate_validation.settings.dependency_lists import (
    REQUIREMENTS_FILE,
    Dependency,
    Role,
    dependencies_in,
    is_dependency_list,
)

IMPORT_LINE = re.compile(r"^[ \t]*(?:from|import) (\w+)", re.M)


class Dependencies:
    def __init__(self, comparison: Comparison, environment: Environment) -> None:
        self._checkout = comparison.checkout
        self._project = comparison.new
        self._environment = environment
        self._changed = [file.path for file in self._checkout.change.files if self._is_list(file.path)]

    def gaps(self) -> Iterator[Gap]:
        """Yield a gap for each changed list that asks for something other than what is installed."""
        for path in self._changed:
            try:
                listed = dependencies_in(self._checkout.work, path, self._checkout.folder)
            except ValueError as error:
                yield _unreadable(path, error)
            else:
                if differences := sorted(set(self._differences(listed))):
                    yield _mismatch(path, differences)

    def dropped(self) -> Iterator[BrokenUse]:
        """Yield the product's imports of packages that the change stops requiring."""
        for dependency in filter(self._is_dropped, self._old if self._changed else ()):
            is_extra = any((each.name, each.role) == (dependency.name, Role.EXTRA) for each in self._new)
            problem = f"{dependency.path} no longer requires {dependency.name}, so a fresh install lacks it."
            for path, line, module in self._imports_of(dependency.name, top_level_only=is_extra):
                yield BrokenUse(path, line, module, problem)

    def _is_list(self, path: str) -> bool:
        return is_dependency_list(path) and self._checkout.kinds.is_in_scope(path)

    def _listed(self, tree: Tree) -> Iterator[Dependency]:
        for path in filter(self._is_list, tree.entries):
            with suppress(ValueError):
                yield from dependencies_in(tree, path, self._checkout.folder)

    @cached_property
    def _old(self) -> list[Dependency]:
        return list(self._listed(self._checkout.base))

    @cached_property
    def _new(self) -> list[Dependency]:
        return list(self._listed(self._checkout.work))

    def _differences(self, listed: list[Dependency]) -> Iterator[str]:
        known = {(each.path, each.requirement) for each in self._old}
        for each in listed:
            if (each.path, each.requirement) not in known and self._environment.applies(each.requirement):
                yield from self._difference(each, listed)

    def _difference(self, dependency: Dependency, listed: list[Dependency]) -> Iterator[str]:
        version = self._version(dependency.name)
        if version is None and self._must_be_installed(dependency):
            yield f"{dependency.requirement} is listed, and is not installed."
        elif version and not _allows(dependency, listed, version) and self._is_used(dependency):
            yield f"{dependency.requirement} is listed, and the tests ran on {version}."

    def _version(self, name: str) -> str | None:
        installed = self._environment.installed.get(name)
        return self._environment.version if name == "python" else installed.version if installed else None

    def _must_be_installed(self, dependency: Dependency) -> bool:
        """A server or a driver that only production has may be upgraded, since no test ever ran on it."""
        is_new = all(each.name != dependency.name for each in self._old)
        return dependency.role is Role.REQUIRED and (is_new or any(self._imports_of(dependency.name)))

    def _is_used(self, dependency: Dependency) -> bool:
        """A linter's version makes no difference to the suite."""
        return dependency.role is Role.REQUIRED or dependency.name in self._used

    @cached_property
    def _used(self) -> set[str]:
        imported = self._imported()
        used = [each.requirement for each in self._new if each.role is Role.REQUIRED]
        for name in self._environment.installed:
            modules = (module.partition(".")[0] for module in self._environment.modules_of(name))
            if name.startswith("pytest") or imported.intersection(modules):
                used.append(Requirement(name))
        return self._environment.with_dependencies(used)

    def _imported(self) -> set[str]:
        paths = (*self._project.product, *self._checkout.python_files(self._checkout.work, Kind.TEST))
        return {name for path in paths for name in IMPORT_LINE.findall(self._project.text(path))}

    def _is_dropped(self, dependency: Dependency) -> bool:
        if dependency.role is not Role.REQUIRED or dependency.path not in self._changed:
            return False
        heeded = self._heeded_with(dependency.path)
        return dependency.name not in self._environment.with_dependencies(each.requirement for each in heeded)

    def _heeded_with(self, path: str) -> list[Dependency]:
        """Installing the package heeds its metadata alone, unless that takes its list from a requirements file."""
        required = [each for each in self._new if each.role is Role.REQUIRED and each.name != "python"]
        metadata = [each for each in required if not REQUIREMENTS_FILE.fullmatch(each.path)]
        return required if REQUIREMENTS_FILE.fullmatch(path) else metadata or required

    def _imports_of(self, name: str, top_level_only: bool = False) -> Iterator[tuple[str, int, str]]:
        # A backport such as `typing` is not missed where Python has the module itself.
        for module in sorted(set(self._environment.modules_of(name)) - sys.stdlib_module_names):
            for file in self._project.mentioning(module.partition(".")[0]):
                path = file.source.path
                if self._project.place(module, path) is None:
                    nodes = file.source.tree.body if top_level_only else file.needed
                    yield from ((path, line, module) for line in _lines_importing(module, nodes))


def _lines_importing(module: str, nodes: Iterable[ast.AST]) -> Iterator[int]:
    imports = (each for node in nodes for each in imported_by(node))
    return (line for dotted, level, line in imports if not level and f"{dotted}.".startswith(f"{module}."))


def _allows(dependency: Dependency, listed: list[Dependency], version: str) -> bool:
    """A lock file may pin a package once for each version of Python."""
    pins = [each for each in listed if each.name == dependency.name] if dependency.role is Role.PIN else [dependency]
    return any(each.requirement.specifier.contains(version, prereleases=True) for each in pins)


def _mismatch(path: str, differences: list[str]) -> Gap:
    return Gap(
        invariants=("tests",),
        code="dependencies-differ",
        reason=f"The tests ran on other packages than {path} now asks for.",
        evidence="\n".join(differences[:20]),
        remedy=f"Install what {path} lists into the tests' environment, and check again.",
        path=path,
    )


def _unreadable(path: str, error: ValueError) -> Gap:
    return Gap(
        invariants=("tests",),
        code="dependencies-unreadable",
        reason=f"{path} cannot be read, so it is not known whether the tests ran on what it asks for.",
        evidence=str(error),
        remedy="Correct the file, and check again.",
        path=path,
    )
