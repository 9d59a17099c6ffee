"""The product code in a change, parsed on both sides."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from tracegate_contracts.change import ChangedFile, Kind
from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import Gap
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.repo.trees import PACKAGE_FOLDER, SYMLINK
from tracegate_validation.source.comments import without_comments
from tracegate_validation.source.lineage import with_their_past
from tracegate_validation.source.migrations import without_generated_code
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.symbols import ChangedSymbol, changed_symbols

NEED_SOURCE = ("coverage", "crap", "duplication", "discrimination")


@dataclass(frozen=True)
class ChangedCode:
    # The changed product files that parse, by path.
    before: dict[str, Source]
    after: dict[str, Source]
    symbols: list[ChangedSymbol]
    gaps: list[Gap]


def read_changed_code(checkout: Checkout) -> ChangedCode:
    before, after = {}, {}
    gaps = list(_foreign(checkout))
    for path in checkout.change.paths(Kind.PRODUCT):
        # What did not parse on the base is new as a whole.
        with suppress(UnmeasurableError):
            if (content := checkout.base.read(path)) is not None:
                before[path] = Source.parse(path, content)
        try:
            if not _is_link(checkout, path) and (content := checkout.work.read(path)) is not None:
                after[path] = Source.parse(path, content).checked()
        except UnmeasurableError as error:
            gaps.append(Gap.of(error, NEED_SOURCE, path))
            before.pop(path, None)
    symbols = with_their_past(changed_symbols(before, after), before, after)
    symbols, risky_steps = without_generated_code(symbols, before, checkout.work)
    return ChangedCode(before, after, symbols, gaps + risky_steps)


def _is_link(checkout: Checkout, path: str) -> bool:
    entry = checkout.work.entries.get(path)
    return entry is not None and entry.mode == SYMLINK


def _foreign(checkout: Checkout) -> Iterator[Gap]:
    for file in (each for each in checkout.change.files if each.after):
        is_foreign = file.kind is Kind.FOREIGN
        if is_foreign and posixpath.basename(file.path) == PACKAGE_FOLDER:
            yield _installed_packages(file.path)
        elif (
            not has_only_new_comments(checkout, file)
            if is_foreign
            else _links_to_unjudged_code(checkout, file.path, file.kind)
        ):
            yield Gap(
                invariants=NEED_SOURCE,
                code="outside-domain",
                reason=f"{file.path} is code that the gate cannot measure.",
                evidence="The gate measures the project's own .py files. This is another language, a program, "
                "a submodule, or a link to code that is not judged.",
                remedy="Have a person review it. If other checks cover such files, list those as a validator "
                "with these `paths`, or name the files under `exclude`, in the base's policy.",
                path=file.path,
            )


def has_only_new_comments(checkout: Checkout, file: ChangedFile) -> bool:
    """Tell whether a file in another language differs from the base's in nothing but comments and empty lines."""
    if not (file.before and file.after) or {file.before.mode, file.after.mode} not in ({"100644"}, {"100755"}):
        return False
    old, new = ((tree.read(file.path) or b"").decode("latin-1") for tree in (checkout.base, checkout.work))
    return without_comments(file.path, old) == without_comments(file.path, new)


def _installed_packages(folder: str) -> Gap:
    return Gap(
        invariants=NEED_SOURCE,
        code="outside-domain",
        reason=f"{folder}/ holds installed packages, and git does not ignore it.",
        evidence="`git add -A` would commit it, so it is part of the change. The gate cannot measure it.",
        remedy=f"Add `{PACKAGE_FOLDER}/` to .gitignore, and check again.",
        path=folder,
    )


def _links_to_unjudged_code(checkout: Checkout, path: str, kind: Kind) -> bool:
    if kind not in {Kind.PRODUCT, Kind.DATA} or not _is_link(checkout, path):
        return False
    root = checkout.repository.root
    target = (root / path).resolve()
    if kind is Kind.DATA and not (target.is_dir() and any(target.glob("*.py"))):
        return False
    inner = target / "__init__.py" if target.is_dir() else target
    return not inner.is_relative_to(root) or checkout.kinds.of(str(inner.relative_to(root))) is not Kind.PRODUCT
