"""Files of expected output, and tables of cases, that tests read."""

import json
import posixpath
import re
from collections.abc import Iterator

from tracegate_contracts.change import ChangedFile, Kind
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.display import difference
from tracegate_validation.integrity.product import Product
from tracegate_validation.integrity.sides import Sides, text_of

SNAPSHOT = re.compile(r"(?i)snapshot|golden|expect|approved|baseline|\.(ambr|snap|out|stdout|stderr)$")
DATA_FOLDER = re.compile(r"(^|/)(fixtures?|test_?data)/")
NO_DATA = re.compile(r"(?i)(^|/)(readme|license|requirements|constraints|\.git|py\.typed)[^/]*$|\.(pyi|lock|ini|cfg)$")
AMBER_BLOCK = re.compile(r"^# name: ([^\n]+)\n(.*?)^# ---", re.M | re.S)


def snapshot_edits(sides: Sides, product: Product) -> Iterator[HarnessEdit]:
    arrived = {
        (posixpath.basename(file.path), file.after.blob) for file in sides.changed if file.after and not file.before
    }
    moved = {blob for _, blob in arrived}
    for file in sides.changed:
        if file.before and _holds_expectations(file, sides) and (file.after or file.before.blob not in moved):
            old, new = sides.texts(file.path)
            if _is_still_read(file, sides) and not _keeps(file.path, old, new, sides, product):
                before, after = (
                    ("(binary)", "") if "\0" in old + new else difference(old.splitlines(), new.splitlines())
                )
                yield HarnessEdit(
                    code="snapshot-changed",
                    subject=file.path,
                    path=file.path,
                    summary=f"The change {'alters' if file.after else 'deletes'} {file.path}, which holds what tests expect or work on.",
                    before=before,
                    after=after,
                )


def _holds_expectations(file: ChangedFile, sides: Sides) -> bool:
    if file.path.endswith(".py"):
        return sides.is_test(file.path) and "snapshots/snap_" in file.path
    is_named_so = file.kind is not Kind.OUTSIDE and (SNAPSHOT.search(file.path) or DATA_FOLDER.search(file.path))
    return bool(sides.is_test(file.path) or is_named_so) and not NO_DATA.search(file.path)


def _is_still_read(file: ChangedFile, sides: Sides) -> bool:
    """Whether a test names the file or a folder of it, or the file is named after a test, as plugins name theirs."""
    *folders, name = file.path.removeprefix(f"{sides.folder}/").split("/")
    stem = name.partition(".")[0].removeprefix("snap_")
    texts = sides.test_texts
    if owner := re.match(r"test_\w+", stem):
        return any(
            path.endswith(f"/{owner[0]}.py") or _defines(text, owner[0]) for path, text in texts.items()
        ) or _is_named(name, sides)
    if file.after and sides.is_test(file.path) and len(folders) > 1:
        return True
    if _is_named(name, sides) or _is_named(stem, sides):
        return True
    # A file that went with the test which named it was not found by its folder.
    was_named = any(
        name in text_of(sides.old.tree, each.path)
        for each in sides.changed
        if each.path.endswith(".py") and sides.is_test(each.path)
    )
    patterns = [folder for folder in folders if folder not in {"tests", "test"}] or [f"*{posixpath.splitext(name)[1]}"]
    return not was_named and any(_is_named(each, sides) for each in patterns)


def _defines(text: str, test: str) -> bool:
    """Plugins add a row's id to the test's name."""
    return any(test == name or test.startswith(f"{name}_") for name in re.findall(r"def (test\w*)", text))


def _is_named(name: str, sides: Sides) -> bool:
    pattern = re.compile(rf"""['"/]{re.escape(name)}['"/]""")
    return bool(name) and any(map(pattern.search, sides.test_texts.values()))


def _keeps(path: str, old: str, new: str, sides: Sides, product: Product) -> bool:
    """Whether all that the file held is still there. More of a snapshot is another expectation, if the product changed."""
    if path.endswith(".ambr"):
        lost = set(AMBER_BLOCK.findall(old)) - set(AMBER_BLOCK.findall(new))
        renamed = {body for _, body in set(AMBER_BLOCK.findall(new)) - set(AMBER_BLOCK.findall(old))}
        tests = (
            re.findall(r"test\w*", name)[:1] for name, body in lost if body not in renamed or f"name: {name}\n" in new
        )
        return not any(
            f"def {test}(" in text for found in tests for test in found for text in sides.test_texts.values()
        )
    may_grow = not (SNAPSHOT.search(path) and product.changed)
    try:
        return _holds(json.loads(old), json.loads(new), may_grow)
    except (ValueError, RecursionError):
        return _holds(old.splitlines(), new.splitlines(), may_grow)


def _holds(old: object, new: object, may_grow: bool) -> bool:
    """A table may gain rows, but a row may not gain fields."""
    if not may_grow:
        return _same(old, new)
    if isinstance(old, list) and isinstance(new, list):
        remaining = iter(new)
        return all(any(_same(row, other) for other in remaining) for row in old)
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _holds(value, new[key], isinstance(value, list)) for key, value in old.items())
    return _same(old, new)


def _same(old: object, new: object) -> bool:
    # Through JSON, so that `true` is not taken for 1.
    return old == new and json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)
