"""Describes the Python environment that the tests run in: its version, and the packages installed in it."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path, PurePath
from typing import Self

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.repo.git import outside_any_repository
from tracegate_validation.settings.dependency_lists import parse_requirement

QUERY = "import json, sys; print(); print(json.dumps(['%d.%d.%d' % sys.version_info[:3], sys.path]))"
QUERY_SECONDS = 60


@dataclass(frozen=True)
class Environment:
    version: str
    # Where imports are looked for, less the project's own folders.
    path: tuple[Path, ...]

    @classmethod
    def of(cls, python: Path, root: Path) -> Self:
        """Ask the interpreter. Raises UnmeasurableError if it gives no answer."""
        try:
            version, entries = json.loads(_ask(python).splitlines()[-1])
        except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
            reason = f"{python} did not say where its packages are, so references to them could not be checked."
            remedy = "Repair the environment, or name another with --python."
            raise UnmeasurableError("environment-unknown", reason, str(error), remedy) from None
        folders = (Path(entry) for entry in entries if entry and Path(entry).is_dir())
        outside = (each for each in folders if each.name.endswith("-packages") or not each.is_relative_to(root))
        return cls(version, tuple(outside))

    @property
    def package_folders(self) -> list[Path]:
        """The path without the standard library."""
        return [folder for folder in self.path if not (folder / "os.py").exists()]

    @cached_property
    def installed(self) -> dict[str, Distribution]:
        """The distributions by canonical name. As on import, the first on the path wins."""
        found = reversed(list(distributions(path=list(map(str, self.path)))))
        return {canonicalize_name(name): each for each in found if (name := each.metadata["Name"])}

    def applies(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        """Say whether the requirement's marker holds here."""
        values = {"python_full_version": self.version, "python_version": self.version.rpartition(".")[0]}
        marker = requirement.marker
        return marker is None or any(marker.evaluate(values | {"extra": extra}) for extra in ("", *extras))

    def modules_of(self, name: str) -> set[str]:
        """Return the dotted names that a distribution provides. For one that is not installed, guess from its name."""
        tops = _top_modules((self.installed[name].files if name in self.installed else None) or ())
        return {".".join(part.partition(".")[0] for part in top.parts) for top in tops} or {name.replace("-", "_")}

    def with_dependencies(self, requirements: Iterable[Requirement]) -> set[str]:
        """Return the names of everything that installing these would bring."""
        seen: set[tuple[str, frozenset[str]]] = set()
        pending = list(requirements)
        while pending:
            each = pending.pop()
            key = canonicalize_name(each.name), frozenset(each.extras)
            if key not in seen and key[0] in self.installed:
                needs = filter(None, map(parse_requirement, self.installed[key[0]].requires or ()))
                pending += (need for need in needs if self.applies(need, each.extras))
            seen.add(key)
        return {name for name, _ in seen}

    def sources_of(self, module: str) -> Iterable[Path]:
        """Return the source files of a top-level module or package."""
        for folder in self.path:
            if files := [*(folder / module).rglob("*.py*"), *folder.glob(f"{module}.py")]:
                return (file for file in files if file.suffix in {".py", ".pyi"})
        return ()


def _ask(python: Path) -> bytes:
    # Away from the project, whose own json.py would be imported in place of the standard one.
    with tempfile.TemporaryDirectory(prefix="tracegate-") as empty:
        command, env = [str(python), "-B", "-c", QUERY], outside_any_repository()
        return subprocess.run(command, cwd=empty, env=env, input=b"", capture_output=True, timeout=QUERY_SECONDS).stdout


def _top_modules(files: Iterable[PurePath]) -> set[PurePath]:
    code = {file for file in files if file.suffix in {".py", ".so"} and file.parts[0] != ".."}
    packages = {file.parent for file in code if file.name == "__init__.py"}
    # Distributions share namespace packages such as `google`, so each is known by what it has inside them.
    return {next(filter(packages.__contains__, reversed(file.parents)), file) for file in code}
