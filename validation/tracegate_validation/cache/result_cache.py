"""Keeps a FAIL whole, for a check of the same thing, and the mutants' results, for one of nearly the same.

No record can show everything that a test may depend on, so any other verdict rests on a new run of the suite.
"""

import hashlib
import json
import time
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import Any

from tracegate_contracts.change import ChangedFile
from tracegate_contracts.evidence import Evidence, Status
from tracegate_contracts.model import digest, short_id
from tracegate_validation.cache import inputs
from tracegate_validation.cache.cache_key import environment_digest, setting_of
from tracegate_validation.cache.edits import EditsSince, snapshot
from tracegate_validation.cache.files import read_sealed, trim, write_sealed
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.local_folder import COVERAGE_FILE, leave_coverage
from tracegate_validation.engine.previous_run import EarlierResults, PreviousRun
from tracegate_validation.engine.runs import MutantResult, NodeId
from tracegate_validation.masking import holds_secret
from tracegate_validation.options import Options

# Raise it with any change to the stored form.
SEAL = b"results 4"
MOST_FILES = 32
MOST_BYTES = 64_000_000
# For what no stamp shows, such as the date or a server that the tests talk to.
LIFETIME_SECONDS = 3600
REUSABLE = frozenset({Status.KILLED, Status.TIMEOUT, Status.SURVIVED})


def is_settled(evidence: Evidence) -> bool:
    """Whether it says the same the next time. A failing test or a gap may well be the machine's doing, or chance."""
    passes = evidence.suite is not None and not evidence.suite.failures
    return passes and not evidence.gaps and all(mutant.status is not Status.UNDETERMINED for mutant in evidence.mutants)


class ResultCache:
    def __init__(self, checkout: Checkout, options: Options) -> None:
        self._checkout = checkout
        self._began_ns = time.time_ns()
        self._folder = checkout.repository.state_dir / "cache" / "results"
        self._setting = setting_of(checkout, options)
        files = {file.path: self._version(file) for file in checkout.change.files}
        self._key = short_id(self._setting, files, length=40)
        self._last_name = f"last-{short_id(str(checkout.project_dir))}"

    def _version(self, file: ChangedFile) -> str:
        # A blob id is the same under either line end, and a mutant's patch is not.
        content = self._checkout.work.read(file.path) if file.path.endswith(".py") else None
        return digest(file.after and (file.after.mode, file.after.blob), hashlib.sha256(content or b"").hexdigest())

    def failure(self) -> Evidence | None:
        """The evidence of an earlier check that failed, if all that it is known to have depended on is as it was."""
        stored = self._read(self._key)
        if stored is None or not self._holds(stored):
            return None
        if stored["coverage"]:
            leave_coverage(self._checkout, stored["coverage"])
        return Evidence.model_validate(stored["evidence"])

    def previous_run(self) -> PreviousRun:
        if (last := self._last) is None:
            return PreviousRun()
        if last["setting"] != self._setting or not self._holds(last):
            return PreviousRun(last["killers"])
        edits = EditsSince(self._checkout, last["files"], last["read_files"])
        if not edits.are_only_to_tests:
            return PreviousRun(last["killers"])
        results = {
            name: MutantResult(Status(status), killer, note, crashed=crashed)
            for name, (status, killer, note, crashed) in last["results"].items()
        }
        passed = frozenset(last["tests"])

        def is_unchanged(test: NodeId) -> bool:
            return _hashed(test) in passed and edits.spare(test)

        return PreviousRun(last["killers"], EarlierResults(results, is_unchanged))

    def keep(self, evidence: Evidence, run: PreviousRun, failed: bool) -> None:
        if run.usage is None or evidence.suite is None or evidence.suite.failures:
            return
        reads = run.usage.reads | run.usage.modules
        if (stamps := inputs.stamps_of(self._checkout, reads, self._began_ns)) is None:
            return
        variables = None if run.usage.variables is None else sorted(run.usage.variables)
        conditions = {
            "time": self._found_at(run),
            "stamps": stamps,
            "variables": variables,
            "environment": environment_digest(variables),
        }
        if failed and is_settled(evidence):
            whole = {"evidence": evidence.adding(reused_mutants=0).model_dump(), "coverage": self._coverage()}
            self._write(self._key, conditions | whole)
        read_files = None if variables is None else inputs.in_repository(self._checkout, reads)
        self._write(self._last_name, conditions | self._mutants(evidence, run) | {"read_files": read_files})
        trim(self._folder, MOST_FILES, MOST_BYTES)

    def _found_at(self, run: PreviousRun) -> float:
        """Reused results are as old as the check that found them."""
        return float(self._last["time"]) if run.reused and self._last else time.time()

    def _mutants(self, evidence: Evidence, run: PreviousRun) -> dict[str, Any]:
        results = {name: each for name, each in run.results.items() if each.status in REUSABLE}
        if holds_secret({each.killed_by for each in results.values() if each.killed_by}):
            results = {}
        return {
            "setting": self._setting,
            "files": snapshot(self._checkout),
            "killers": _killers_by_symbol(evidence),
            "results": {name: (each.status, each.killed_by, each.note, each.crashed) for name, each in results.items()},
            "tests": [_hashed(test) for test in run.passed],
        }

    def _coverage(self) -> str | None:
        with suppress(OSError, ValueError):
            return (self._checkout.repository.root / COVERAGE_FILE).read_text()
        return None

    def _holds(self, stored: dict[str, Any]) -> bool:
        return (
            0 <= time.time() - stored["time"] < LIFETIME_SECONDS
            and environment_digest(stored["variables"]) == stored["environment"]
            and inputs.unchanged(self._checkout, stored["stamps"])
        )

    @cached_property
    def _last(self) -> dict[str, Any] | None:
        return self._read(self._last_name)

    def _read(self, name: str) -> dict[str, Any] | None:
        body = read_sealed(self._folder / name, SEAL)
        return json.loads(body) if body else None

    def _write(self, name: str, stored: dict[str, Any]) -> None:
        write_sealed(self._folder / name, SEAL, json.dumps(stored, separators=(",", ":")).encode())


def _hashed(test: str) -> str:
    """A test's parameters may be long, or secret."""
    return hashlib.blake2s(test.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _killers_by_symbol(evidence: Evidence) -> dict[str, list[str]]:
    killers: dict[str, dict[str, None]] = defaultdict(dict)
    for mutant in evidence.mutants:
        if mutant.status is Status.KILLED and mutant.killed_by:
            killers[mutant.symbol][mutant.killed_by] = None
    return {symbol: list(tests) for symbol, tests in killers.items()}
