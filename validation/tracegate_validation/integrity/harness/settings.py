"""Finds edits to the policy and to the settings of coverage.py. Both are compared by their effective values."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from tracegate_contracts.errors import UsageError
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.display import difference
from tracegate_validation.integrity.sides import Sides, text_of
from tracegate_validation.paths import POLICY_FILES
from tracegate_validation.repo.trees import SYMLINK, Tree
from tracegate_validation.settings.policy_file import policy_in
from tracegate_validation.settings.pytest_settings import upwards

COVERAGE_FILES = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml")
EXCLUSIONS = ("exclude", "partial", "omit")
# Beside what excludes lines and files, these decide what a project's own coverage check demands.
COVERAGE_KEYS = {
    "run": ("branch", "include", "plugins", "source", "source_dirs", "source_pkgs"),
    "report": ("fail_under", "include"),
}


def policy_edits(sides: Sides) -> Iterator[HarnessEdit]:
    """Yield each value of the policy that changed, in either direction, or that the new policy is invalid."""
    path = edited_file(sides, POLICY_FILES)
    if not path and not _has_linked_policy(sides):
        return
    try:
        new = _policy(sides.new.tree, sides.folder, "in the work tree")
    except UsageError as error:
        # One that the change did not touch has been fixed on the base's tip, or gives way to --policy.
        if path:
            summary = "The work tree's policy is invalid. Once merged, it would stop every later check."
            yield HarnessEdit(code="invalid-policy", subject="policy", path=path, summary=summary, note=str(error))
        return
    try:
        old = _policy(sides.old.tree, sides.folder, "on the base")
    except UsageError:
        old = sides.checkout.policy.values()
    # An empty table, as of reviewers, says nothing that its first or last key does not.
    sides_set = ({key: value for key, value in values.items() if value != {}} for values in (old, new))
    yield from changed_settings("policy-changed", "the policy", path, *sides_set)


def _has_linked_policy(sides: Sides) -> bool:
    """Tell whether the policy file is a link. If so, the policy can change while that file does not."""
    entries = (sides.new.tree.entries.get(path) for path in _places(upwards(sides.folder), POLICY_FILES))
    return any(entry and entry.mode == SYMLINK for entry in entries)


def _places(homes: Iterable[str], names: tuple[str, ...]) -> Iterator[str]:
    return (posixpath.join(home, name) for home in homes for name in names)


def _policy(tree: Tree, folder: str, where: str) -> dict[str, Any]:
    nearest = next(filter(tree.entries.__contains__, _places(upwards(folder), POLICY_FILES)), "")
    return policy_in(tree, posixpath.dirname(nearest), where).policy.values()


def coverage_edits(sides: Sides) -> Iterator[HarnessEdit]:
    """Yield each coverage setting that changed other than to demand more."""
    paths = [posixpath.join(sides.folder, name) for name in COVERAGE_FILES]
    edited = (file.path for file in sides.changed if file.path in paths)
    if path := next((path for path in edited if "coverage" in path + "".join(sides.texts(path))), None):
        yield from _coverage_edits_in(path, paths, sides)


def _coverage_edits_in(path: str, paths: list[str], sides: Sides) -> Iterator[HarnessEdit]:
    old, new = (_exclusions(tree, sides.folder) | _demands(tree, paths) for tree in (sides.old.tree, sides.new.tree))
    edits = changed_settings("coverage-settings-changed", "the coverage settings", path, old, new)
    return (edit for edit in edits if not _demands_more(edit.subject, old, new))


def _demands_more(key: str, before: Mapping[str, list[str]], after: Mapping[str, list[str]]) -> bool:
    old, new = before.get(key, []), after.get(key, [])
    if key == "report.fail_under":
        with suppress(ValueError):
            return max(map(float, new), default=0) > max(map(float, old), default=0)
    return new == ["true"] if key == "run.branch" else key in EXCLUSIONS and set(new) <= set(old)


def _exclusions(tree: Tree, folder: str) -> dict[str, Any]:
    from tracegate_validation.settings.coverage_settings import coverage_settings

    return {key: sorted(set(value)) for key, value in vars(coverage_settings(tree, folder)).items()}


def _demands(tree: Tree, paths: list[str]) -> dict[str, Any]:
    sections = next(filter(None, (_coverage_sections(path, text_of(tree, path)) for path in paths)), {})
    values = {f"{name}.{key}": sections.get(name, {}).get(key) for name, keys in COVERAGE_KEYS.items() for key in keys}
    spelt = {key: sorted(re.findall(r"[^\s,'\[\]]+", str(value or "").lower())) for key, value in values.items()}
    return {
        key: [part.removesuffix(".0") for part in parts] for key, parts in spelt.items() if parts not in ([], ["false"])
    }


def _coverage_sections(path: str, text: str) -> dict[str, Any]:
    read = _toml_sections if path.endswith(".toml") else _ini_sections
    try:
        return read(text, ".coveragerc" in path)
    except (ValueError, AttributeError, configparser.Error):
        return {}


def _toml_sections(text: str, is_own_file: bool) -> dict[str, Any]:
    document = tomllib.loads(text)
    tables = document.get("tool", {}).get("coverage", document if is_own_file else {})
    return {name: table for name, table in tables.items() if isinstance(table, dict)}


def _ini_sections(text: str, is_own_file: bool) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    names = (name for name in parser.sections() if is_own_file or name.startswith("coverage:"))
    return {name.removeprefix("coverage:"): parser[name] for name in names}


def edited_file(sides: Sides, names: tuple[str, ...]) -> str | None:
    """Return the changed file of one of these names that is most likely to be the project's."""
    homes = [*upwards(sides.folder), *(home for path in sides.named_paths for home in upwards(path))]
    changed = {file.path for file in sides.changed}
    return next(filter(changed.__contains__, _places(homes, names)), None)


def changed_settings(
    code: str, title: str, path: str | None, old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[HarnessEdit]:
    """Yield an edit for each key whose value differs. The key is its subject."""
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            before, after = difference(_shown(key, old.get(key)), _shown(key, new.get(key)))
            summary = f"The change alters `{key}` in {title}."
            yield HarnessEdit(code=code, subject=key, path=path, summary=summary, before=before, after=after)


def _shown(key: str, value: object) -> list[str]:
    entries = value if isinstance(value, list) else [value]
    return [f"{key}: {each if isinstance(each, str) else json.dumps(each)}" for each in entries if each is not None]
