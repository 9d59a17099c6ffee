"""Reads and writes coverage.py's JSON: a report that the caller supplies, and the one that a check leaves behind."""

import ast
import json
import posixpath
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.model import Model
from tracegate_validation.coverage.file_analysis import Executed, FileAnalysis
from tracegate_validation.settings.text import decode
from tracegate_validation.source.parsing import Source

CURE = "Make it from this work tree with `pytest --cov --cov-branch --cov-report=json`, or leave out --coverage-report."


class ReportedFile(Model):
    """One file's entry in the report."""

    executed_lines: frozenset[int]
    missing_lines: frozenset[int]
    excluded_lines: frozenset[int] = frozenset()
    executed_branches: frozenset[tuple[int, int]] | None = None


class SuppliedReport:
    """A report from the caller. Whatever does not fit the work tree raises UnmeasurableError."""

    def __init__(self, file: Path, folder: str) -> None:
        self._file = file
        self._folder = folder
        try:
            files = json.loads(decode(file.read_bytes()))["files"]
            self._files = {posixpath.normpath(name.replace("\\", "/")): entry for name, entry in files.items()}
        except OSError as error:
            raise self.fault("missing", "cannot be read", f"{file}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            detail = str(error) if isinstance(error, ValueError) else 'It has no "files" table.'
            raise self.fault(
                "unreadable", "is not coverage.py's JSON (XML, LCOV and .coverage are not read)", detail
            ) from None

    def executed(self, source: Source, analysis: FileAnalysis) -> Executed:
        """Return what ran of a file, once its entry is known to be for this version of it."""
        reported = self._entry(source.path)
        listed = reported.executed_lines | reported.missing_lines
        unlisted = analysis.statements - listed - reported.excluded_lines
        surplus = listed - analysis.statements - analysis.excluded - _docstring_lines(source) - {0}
        if unlisted or surplus:
            detail = f"Line {min(unlisted | surplus)} is a statement in only one of the report and {source.path}."
            raise self.fault("stale", f"was made from another version of {source.path}", detail)
        return Executed(reported.executed_lines, reported.executed_branches)

    def _name(self, path: str) -> str:
        """Return the name under which the report lists the file."""
        inner = posixpath.relpath(path, self._folder or ".")
        # An absolute path is from the machine that made the report; the shortest is the likeliest to be this file.
        absolute = sorted((name for name in self._files if _is_absolute(name) and name.endswith(f"/{path}")), key=len)
        names = [name for name in (path, inner, *absolute) if name in self._files and "-packages/" not in name]
        if not names:
            raise self.fault("lacks-file", f"does not list {path}", f"It lists {len(self._files)} other files.")
        return names[0]

    def _entry(self, path: str) -> ReportedFile:
        try:
            return ReportedFile.model_validate(self._files[self._name(path)])
        except ValidationError as error:
            fault = error.errors()[0]
            detail = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            raise self.fault("unreadable", f"has a damaged entry for {path}", detail) from None

    def fault(self, code: str, what: str, evidence: str) -> UnmeasurableError:
        """Build the error that says what is wrong with the report."""
        return UnmeasurableError(f"report-{code}", f"The coverage report {self._file} {what}.", evidence, CURE)


def _is_absolute(name: str) -> bool:
    return name.startswith(("/", "../")) or name[1:3] == ":/"


def _docstring_lines(source: Source) -> set[int]:
    """Return the lines on which docstrings start. Some versions of coverage.py list them as run."""
    strings = (node for node in source.nodes if isinstance(node, ast.Expr))
    return {node.lineno for node in strings if isinstance(node.value, ast.Constant)}


def as_report(measured: Mapping[str, tuple[FileAnalysis, Executed]]) -> str:
    """Write what was measured, by path, in coverage.py's JSON format."""
    files = {path: _reported(analysis, executed) for path, (analysis, executed) in measured.items()}
    meta = {"format": 3, "branch_coverage": True, "note": "Only the changed symbols were traced."}
    return json.dumps({"meta": meta, "files": files})


def _reported(analysis: FileAnalysis, executed: Executed) -> dict[str, object]:
    taken = executed.branches or frozenset()
    return {
        "executed_lines": sorted(executed.lines),
        "missing_lines": sorted(analysis.statements - executed.lines),
        "excluded_lines": sorted(analysis.excluded),
        "executed_branches": sorted(taken),
        "missing_branches": sorted(analysis.demanded - taken),
    }
