"""Finds product code that the change breaks although no test may run it: its uses of names, calls and imports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import BrokenReference
from tracegate_contracts.model import short_id
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.references.comparison import BrokenUse, Comparison
from tracegate_validation.references.dependencies import Dependencies
from tracegate_validation.references.dotted_names import DottedNames
from tracegate_validation.references.environment import Environment
from tracegate_validation.references.sure_errors import SureErrors, may_be_sure
from tracegate_validation.references.type_checker import Diagnostic, TypeCheck
from tracegate_validation.references.untyped_uses import UntypedUses
from tracegate_validation.settings.dependency_lists import is_dependency_list
from tracegate_validation.source.waivers import waived_in_file


class ReferenceSearch:
    """Starts the type checker at once, so that it runs beside the suite. Raises UnmeasurableError if that breaks."""

    def __init__(self, checkout: Checkout, python: Path, use_cache: bool, stack: ExitStack) -> None:
        self._sides = Comparison(checkout)
        self._environment = Environment.of(python, checkout.repository.root)
        self._cache = checkout.repository.state_dir / "cache" / "types" if use_cache else None
        self._stack = stack
        self.dependencies = Dependencies(self._sides, self._environment)
        paths = self._sides.new.product if self._sides.changed else ()
        self._check = TypeCheck(self._sides.new, paths, self._environment, self._cache, stack)

    @staticmethod
    def is_needed(checkout: Checkout) -> bool:
        return any(file.kind is Kind.PRODUCT or is_dependency_list(file.path) for file in checkout.change.files)

    def broken_references(self) -> list[BrokenReference]:
        """Wait for the type checker, and add what it cannot see."""
        searches = (
            self._type_errors(),
            self._imported_only_for_types(),
            UntypedUses(self._sides, self._environment).uses(),
            DottedNames(self._sides).uses(),
            self.dependencies.dropped(),
        )
        found: defaultdict[tuple[str, str], list[BrokenUse]] = defaultdict(list)
        for search in searches:
            for use in search:
                found[use.path, use.name].append(use)
        return [self._as_evidence(found[key]) for key in sorted(found)]

    def _type_errors(self) -> Iterator[BrokenUse]:
        sure = SureErrors(self._sides)
        for error in self._new_errors(list(filter(may_be_sure, self._check.diagnostics()))):
            # A file too deep to walk cannot be shown to be broken.
            with suppress(RecursionError):
                yield from sure.of(error)

    def _new_errors(self, errors: list[Diagnostic]) -> list[Diagnostic]:
        """The base is checked only where the work tree has errors, and in the files that those may have moved from."""
        old, new = self._sides.old, self._sides.new
        paths = {*(error.path for error in errors), *self._sides.changed}.intersection(old.product) if errors else ()
        before = filter(may_be_sure, TypeCheck(old, paths, self._environment, self._cache, self._stack).diagnostics())
        known = {mark for error in before for mark in self._marks(error, old.text(error.path))}
        return [error for error in errors if known.isdisjoint(self._marks(error, new.text(error.path)))]

    def _marks(self, error: Diagnostic, text: str) -> Iterable[tuple[str, ...]]:
        """An error is the same if its words are, or if its line is and only a class or a module was renamed."""
        where = "" if error.path in self._sides.changed else error.path
        message = error.message.partition("\n")[0]
        line = "".join(text.split("\n")[error.line - 1 : error.line]).strip()
        quoted = message.split("`")[1::2]
        subject = quoted[-1:] if message.startswith(("Object", "Class")) else quoted[:1]
        same_line = (where, error.kind, line, *(each.rpartition(".")[2] for each in subject))
        return [(where, message), same_line] if quoted and error.kind != "unused-coroutine" else [same_line]

    def _imported_only_for_types(self) -> Iterator[BrokenUse]:
        """To a type checker, an import that moved under `if TYPE_CHECKING:` is still there."""
        for path in self._sides.changed:
            old, new = self._sides.old.namespace(path), self._sides.new.namespace(path)
            if old and new and "TYPE_CHECKING" in new.source.text and "*" not in new.bound and old.bound - new.bound:
                yield from (BrokenUse(path, name.lineno, name.id) for name in new.unbound() if name.id in old.bound)

    def _as_evidence(self, uses: list[BrokenUse]) -> BrokenReference:
        path, line, name, problem = min(uses, key=lambda use: use.line)
        reference_id = short_id("references", path, name)
        return BrokenReference(
            id=reference_id,
            path=path,
            name=name,
            lines=tuple(sorted({use.line for use in uses})),
            excerpt=self._sides.new.text(path).split("\n")[line - 1].strip()[:200],
            problem=problem,
            waived=self._is_waived(reference_id, path),
        )

    def _is_waived(self, reference_id: str, path: str) -> bool:
        """Only product code can hold a waiver, so one for another file may stand in any changed module."""
        holders = [path] if path in self._sides.new.product else self._sides.changed
        files = filter(None, map(self._sides.new.namespace, holders))
        return any(reference_id in waived_in_file(file.source) for file in files)
