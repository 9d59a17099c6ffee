"""Decides the checks of a version that come out one way for every version that the project supports."""

import ast
import re
from contextlib import suppress
from functools import cached_property

from packaging.utils import canonicalize_name

from tracegate_validation.change.checkout import Checkout
from tracegate_validation.settings.dependency_lists import PACKAGING_FILES, Role, dependencies_in
from tracegate_validation.source.scopes import Scopes

Release = tuple[int, ...]
VERSION = re.compile(r"(?P<package>\w+)\.(VERSION|version_info|__version_info__)(?P<major>\.major)?")
LOWER_BOUNDS = frozenset({">=", ">", "~=", "=="})


class SupportedVersions:
    """The oldest Python and libraries that the work tree's packaging metadata allows."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    @cached_property
    def _oldest(self) -> dict[str, Release]:
        checkout, found = self._checkout, dict[str, list[Release]]()
        for name in PACKAGING_FILES:
            with suppress(ValueError):
                for each in dependencies_in(checkout.work, f"{checkout.folder}/{name}".lstrip("/"), checkout.folder):
                    bounds = (
                        _release(one.version) for one in each.requirement.specifier if one.operator in LOWER_BOUNDS
                    )
                    found.setdefault(each.name, []).extend([max(bounds, default=())] * (each.role is Role.REQUIRED))
        oldest = {
            name: min(filter(None, bounds) if name == "python" else bounds, default=())
            for name, bounds in found.items()
        }
        return oldest | {"sys": oldest.get("python") or (3,)}

    def outcome(self, scopes: Scopes, test: ast.AST) -> bool | None:
        """Return what a comparison such as `sys.version_info >= (3, 8)` always gives, or None if that depends."""
        if not isinstance(test, ast.Compare) or len(test.ops) > 1:
            return None
        wanted, oldest = _numbers(test.comparators[0]), self._oldest_of(scopes, test.left)
        if not (wanted and oldest):
            return None
        if isinstance(test.ops[0], ast.Lt | ast.GtE):
            return isinstance(test.ops[0], ast.GtE) if oldest >= wanted else None
        is_past = oldest[: len(wanted)] > wanted and isinstance(test.ops[0], ast.Gt | ast.LtE | ast.Eq | ast.NotEq)
        return isinstance(test.ops[0], ast.Gt | ast.NotEq) if is_past else None

    def _oldest_of(self, scopes: Scopes, node: ast.expr) -> Release:
        match node:
            case ast.Subscript(slice=ast.Slice(lower=None, upper=ast.Constant(value=int(length)), step=None)):
                return self._oldest_of(scopes, node.value)[:length]
            case ast.Subscript(slice=ast.Constant(value=0)):
                return self._oldest_of(scopes, node.value)[:1]
        if not (found := VERSION.fullmatch(scopes.dotted(node))):
            return ()
        return self._oldest.get(canonicalize_name(found["package"]), ())[: 1 if found["major"] else None]


def _release(version: str) -> Release:
    """Return the numbers of a final release. One such as 5.0a1 comes before all that its numbers say."""
    return tuple(map(int, version.removesuffix(".*").split("."))) if re.fullmatch(r"[\d.]*\d(\.\*)?", version) else ()


def _numbers(node: ast.expr) -> Release:
    values = [getattr(each, "value", None) for each in getattr(node, "elts", [node])]
    return tuple(each for each in values if isinstance(each, int)) if all(type(each) is int for each in values) else ()
