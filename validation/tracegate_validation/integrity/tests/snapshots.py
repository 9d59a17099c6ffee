"""Finds edits to the files of expected output, and the tables of cases, that tests read."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from tracegate_contracts.change import ChangedFile, Kind
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.display import difference
from tracegate_validation.integrity.product_names import Product
from tracegate_validation.integrity.sides import Sides, text_of

SNAPSHOT = re.compile(r"(?i)snapshot|golden|expect|approved|baseline|\.(ambr|snap|out|stdout|stderr)$")
DATA_FOLDER = re.compile(r"(^|/)(fixtures?|test_?data)/")
NO_DATA = re.compile(r"(?i)(^|/)(readme|license|requirements|constraints|\.git|py\.typed)[^/]*$|\.(pyi|lock|ini|cfg)$")
AMBER_BLOCK = re.compile(r"^# name: ([^\n]+)\n(.*?)^# ---", re.M | re.S)


def snapshot_edits(sides: Sides, product: Product) -> Iterator[HarnessEdit]:
    """Yield each such file that a test still reads and that has lost some of its content."""
    for file in _altered(sides):
        if _holds_expectations(file, sides) and _is_still_read(file, sides) and not _keeps(file.path, sides, product):
            yield _edit(file, *sides.texts(file.path))


def _altered(sides: Sides) -> Iterator[ChangedFile]:
    """Yield the base's files whose content is gone: neither where it was, nor in a new file."""
    arrived = {file.after.blob for file in sides.changed if file.after and not file.before}
    for file in sides.changed:
        if file.before and file.before.blob not in ({file.after.blob} if file.after else arrived):
            yield file


def _edit(file: ChangedFile, old: str, new: str) -> HarnessEdit:
    before, after = ("(binary)", "") if "\0" in old + new else difference(old.splitlines(), new.splitlines())
    summary = f"The change {'alters' if file.after else 'deletes'} {file.path}, which tests expect or work on."
    return HarnessEdit(
        code="snapshot-changed", subject=file.path, path=file.path, summary=summary, before=before, after=after
    )


def _holds_expectations(file: ChangedFile, sides: Sides) -> bool:
    if file.path.endswith(".py"):
        return sides.is_test(file.path) and "snapshots/snap_" in file.path
    is_named_so = file.kind is not Kind.OUTSIDE and (SNAPSHOT.search(file.path) or DATA_FOLDER.search(file.path))
    return bool(sides.is_test(file.path) or is_named_so) and not NO_DATA.search(file.path)


def _is_still_read(file: ChangedFile, sides: Sides) -> bool:
    """Tell whether a test names the file or its folder, or the file is named after a test, as plugins name theirs."""
    if file.after and file.kind is Kind.TEST and not sides.is_in_tests_folder(file.path):
        # Only their use makes such a file a part of the tests.
        return True
    *folders, name = file.path.removeprefix(f"{sides.folder}/").split("/")
    stem = name.partition(".")[0].removeprefix("snap_")
    if _is_named(name, sides) or _is_named(stem, sides):
        return True
    if stem.startswith("test_"):
        return any(path.endswith(f"/{stem}.py") or _defines(text, stem) for path, text in sides.test_texts.items())
    return _is_found_by_folder(file, folders, sides)


def _is_found_by_folder(file: ChangedFile, folders: list[str], sides: Sides) -> bool:
    inner = [folder for folder in folders if folder not in {"tests", "test"}]
    if file.after and inner and sides.is_test(file.path):
        return True
    patterns = inner or [f"*{posixpath.splitext(file.path)[1]}"]
    return any(_is_named(each, sides) for each in patterns) and not _was_named(posixpath.basename(file.path), sides)


def _was_named(name: str, sides: Sides) -> bool:
    """Tell whether a changed test named the file on the base. If so, the file has gone with that test."""
    return any(name in text_of(sides.old.tree, path) for path in sides.changed_tests)


def _defines(text: str, test: str) -> bool:
    """Tell whether the text defines the test. Plugins add a row's id to the test's name."""
    return any(test == name or test.startswith(f"{name}_") for name in re.findall(r"def (test\w*)", text))


def _is_named(name: str, sides: Sides) -> bool:
    pattern = re.compile(rf"""['"/]{re.escape(name)}['"/]""")
    return bool(name) and any(map(pattern.search, sides.test_texts.values()))


def _keeps(path: str, sides: Sides, product: Product) -> bool:
    """Tell whether the file holds all that it did. If the product changed, a longer snapshot is another expectation."""
    old, new = sides.texts(path)
    if path.endswith(".ambr"):
        return not any(f"def {test}(" in text for test in _lost_blocks(old, new) for text in sides.test_texts.values())
    may_grow = not (SNAPSHOT.search(path) and product.changed)
    try:
        before, after = json.loads(old), json.loads(new)
        return _holds(before, _without_new_fields(after, before, product), may_grow)
    except (ValueError, RecursionError):
        return _holds(old.splitlines(), new.splitlines(), may_grow)


def _without_new_fields(new: object, old: object, product: Product) -> object:
    """Return the JSON value without the keys that it gained because the product's change spells them."""
    match new, old:
        case list(items), list(earlier) if len(items) == len(earlier):
            return [_without_new_fields(now, was, product) for now, was in zip(items, earlier, strict=True)]
        case dict(fields), dict(known) if known:
            kept = (key for key in fields if key in known or not product.vocabulary.is_introduced(key))
            return {key: _without_new_fields(fields[key], known.get(key), product) for key in kept}
    return new


def _lost_blocks(old_text: str, new_text: str) -> Iterator[str]:
    """Yield the tests whose snapshot in a syrupy file is altered or gone."""
    old, new = dict(AMBER_BLOCK.findall(old_text)), dict(AMBER_BLOCK.findall(new_text))
    under_new_names = {new[name] for name in new.keys() - old.keys()}
    for name, body in old.items():
        if body not in ({new[name]} if name in new else under_new_names):
            yield from re.findall(r"\btest\w*", name)[:1]


def _holds(old: object, new: object, may_grow: bool) -> bool:
    """Tell whether the new data has all of the old. A table may gain rows, but a row may not gain fields."""
    if not may_grow or type(old) is not type(new):
        return _text(old) == _text(new)
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _holds(value, new[key], isinstance(value, list)) for key, value in old.items())
    return _has_rows(old, new) if isinstance(old, list) else old == new


def _has_rows(old: list[object], new: Any) -> bool:
    remaining = map(_text, new)
    return all(row in remaining for row in map(_text, old))


def _text(value: object) -> str:
    """Write a value as JSON, so that `true` is not taken for 1."""
    return json.dumps(value, sort_keys=True)
