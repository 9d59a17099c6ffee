"""Reads the files in which a project lists its dependencies: packaging metadata, requirements files and lock files."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tracegate_validation.repo.trees import Tree
from tracegate_validation.settings.text import decode

PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
REQUIREMENTS_FILE = re.compile(r"(.*/)?[^/]*(requirements|constraints)([^/]*|/[^/]*)\.(txt|in)")
FOR_PRODUCTION = re.compile(r"requirements([-_./](base|common|main|prod|production|runtime))?\.(txt|in)")
TOOLS = frozenset({"doc", "docs", "lint", "style", "typing", "mypy", "release"})


class Role(Enum):
    """Why a dependency is listed."""

    REQUIRED = auto()
    EXTRA = auto()
    DEVELOPMENT = auto()
    # It sets the version, if something else asks for the package.
    PIN = auto()


class Dependency(NamedTuple):
    """One requirement, with the file that lists it and why."""

    path: str
    role: Role
    requirement: Requirement

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


Listed = Iterator[tuple[Role, Iterable[str]]]


def is_dependency_list(path: str) -> bool:
    return _reader(path) is not None


def dependencies_in(tree: Tree, path: str, folder: str) -> list[Dependency]:
    """Return what the file lists, with `requires-python` as a need for `python`. Raises ValueError if malformed."""
    content, reader = tree.read(path), _reader(path)
    if content is None or reader is None:
        return []
    try:
        parsed = list(_requirements(reader(decode(content))))
    except (AttributeError, TypeError, KeyError, SyntaxError, configparser.Error) as error:
        raise ValueError(error) from None
    if REQUIREMENTS_FILE.fullmatch(path) and _is_for_a_tool(path.removeprefix(f"{folder}/")):
        return []
    return [Dependency(path, _role_in(path.removeprefix(f"{folder}/"), role), each) for role, each in parsed]


def _requirements(listed: Listed) -> Iterator[tuple[Role, Requirement]]:
    return ((role, found) for role, lines in listed for line in lines if (found := parse_requirement(line)))


def _is_for_a_tool(name: str) -> bool:
    """Tell whether a list is named for the docs or a linter, which have environments of their own."""
    words = set(re.split(r"[-_./]", name.lower()))
    return bool(words & TOOLS) and not words & {"test", "tests", "dev"}


def parse_requirement(line: str) -> Requirement | None:
    """Parse one line, or return None if it names no package, as with one of pip's options."""
    try:
        return Requirement(line.strip())
    except InvalidRequirement:
        return None


def _role_in(path: str, role: Role) -> Role:
    """Correct a role by the file's path.

    A requirements file says what it is for by its name, and a list in a subfolder belongs to something else.
    """
    if "constraints" in posixpath.basename(path):
        return Role.PIN
    is_the_products = FOR_PRODUCTION.fullmatch(path) if REQUIREMENTS_FILE.fullmatch(path) else "/" not in path
    return role if is_the_products or role is Role.PIN else Role.DEVELOPMENT


def _reader(path: str) -> Callable[[str], Listed] | None:
    name = posixpath.basename(path)
    if name in {"uv.lock", "poetry.lock", "pdm.lock"} or re.fullmatch(r"pylock(\..*)?\.toml", name):
        return _lock_file
    by_name = {
        "pyproject.toml": _pyproject,
        "setup.cfg": _setup_cfg,
        "setup.py": _setup_py,
        "Pipfile": _pipfile,
        "Pipfile.lock": _pipfile_lock,
    }
    return _requirements_file if REQUIREMENTS_FILE.fullmatch(path) else by_name.get(name)


def _requirements_file(text: str) -> Listed:
    yield Role.REQUIRED, [re.split(r"(?:^|\s)(?:#|--)", line)[0] for line in text.replace("\\\n", " ").split("\n")]


def _pyproject(text: str) -> Listed:
    document = tomllib.loads(text)
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    yield Role.REQUIRED, [*project.get("dependencies", ()), f"python{project.get('requires-python', '')}"]
    yield from ((Role.EXTRA, lines) for lines in project.get("optional-dependencies", {}).values())
    groups = document.get("dependency-groups", {}).items()
    yield from ((Role.DEVELOPMENT, map(str, lines)) for name, lines in groups if not _is_for_a_tool(name))
    for name, wanted in poetry.get("dependencies", {}).items():
        is_optional = isinstance(wanted, dict) and wanted.get("optional")
        yield Role.EXTRA if is_optional else Role.REQUIRED, _from_table({name: wanted})
    yield from (
        (Role.DEVELOPMENT, _from_table(each.get("dependencies", {}))) for each in poetry.get("group", {}).values()
    )


def _setup_cfg(text: str) -> Listed:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    parser.read_string(text)
    yield Role.REQUIRED, parser.get("options", "install_requires", fallback="").split("\n")
    yield Role.REQUIRED, [f"python{each}" for each in [parser.get("options", "python_requires", fallback="")] if each]
    if parser.has_section("options.extras_require"):
        yield from ((Role.EXTRA, lines.split("\n")) for lines in parser["options.extras_require"].values())


def _setup_py(text: str) -> Listed:
    nodes = list(ast.walk(ast.parse(text)))
    constants = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    roles = {"install_requires": Role.REQUIRED, "extras_require": Role.EXTRA}
    for node in nodes:
        match node:
            case ast.keyword("python_requires", ast.Constant(versions)):
                yield Role.REQUIRED, [f"python{versions!s}"]
            case ast.keyword(str(name), value) if name in roles:
                yield roles[name], _listed_constants(constants.get(ast.unparse(value), value))


def _listed_constants(node: ast.expr) -> list[str]:
    items = (item for inner in ast.walk(node) for item in getattr(inner, "elts", ()))
    return [str(item.value) for item in items if isinstance(item, ast.Constant)]


def _pipfile(text: str) -> Listed:
    document = tomllib.loads(text)
    yield Role.REQUIRED, _from_table(document.get("packages", {}))
    yield Role.DEVELOPMENT, _from_table(document.get("dev-packages", {}))


def _pipfile_lock(text: str) -> Listed:
    document = json.loads(text)
    yield Role.PIN, _from_table(document.get("develop", {}) | document.get("default", {}))


def _lock_file(text: str) -> Listed:
    document = tomllib.loads(text)
    packages = document.get("package") or document.get("packages", ())
    # The project's own version is locked too, and is not a dependency.
    pinned = (
        each for each in packages if "version" in each and not {"editable", "virtual"} & set(each.get("source", ()))
    )
    yield Role.PIN, [f"{each['name']}=={each['version']}" for each in pinned]


def _from_table(table: dict[str, Any]) -> Iterator[str]:
    """Turn a table of Poetry's or Pipenv's into requirements.

    A constraint that PEP 508 cannot spell becomes no constraint.
    """
    for name, wanted in table.items():
        details = wanted if isinstance(wanted, dict) else {"version": wanted}
        markers = f"; {details['markers']}" if "markers" in details else ""
        line = f"{name}{list(details.get('extras', ()))}".replace("'", "")
        line += _specifier(str(details.get("version", ""))) if "python" not in details else ""
        yield line + markers if parse_requirement(line + markers) else name


def _specifier(constraint: str) -> str:
    if not (short := re.fullmatch(r"([\^~]) ?(\d+(?:\.\d+)*)", constraint)):
        return f"=={constraint}" if constraint[:1].isdigit() else constraint.strip("*")
    numbers = short[2].split(".")
    leading = next((count for count, number in enumerate(numbers, 1) if int(number)), len(numbers))
    return f">={short[2]},=={'.'.join(numbers[: leading if short[1] == '^' else 2])}.*"
