"""Hands versions of the code to the searcher, in sandboxed jobs, and takes its results."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tracegate_contracts.evidence import DEFAULT_ARGUMENT, Mutant, Witness
from tracegate_validation.engine.plugin_runner import PluginRunner
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.probe.job import NONE
from tracegate_validation.witness.searcher import messages
from tracegate_validation.witness.searcher.messages import Result, Version

SEARCHER = Path(__file__).with_name("searcher") / "start.py"
# Only a job that hangs meets these: the search itself is bounded by its count of tries.
SECONDS, SECONDS_FOR_EACH = 120, 20


class Depth(NamedTuple):
    """How far a search goes for one version."""

    tests: int
    # What its varied tries may cost in all, in function calls.
    effort: int


IN_A_CHECK = Depth(tests=4, effort=28_000)
# The verdict on an edit can depend on whether its undo gets a witness.
FOR_AN_UNDO = Depth(tests=4, effort=36_000)
# For what blocks nothing unless a witness turns up, and for the table of differences.
IN_PASSING = Depth(tests=3, effort=15_000)
IN_EXPLAIN = Depth(tests=24, effort=1_500_000)
# With fewer tries than this, a search that finds nothing says no more than the tests do.
LEAST_TRIES = 10
# About what it costs to start from one test, in function calls.
TEST_COST = 6000


def version_of(mutant: Mutant, files: Mapping[str, bytes | None], tests: Sequence[str], depth: Depth) -> Version:
    # The witness of an undo, or of an advisory mutant, turns into a finding.
    is_undo = mutant.operator == "undo"
    strict = is_undo or mutant.advisory_class is not None
    return Version(mutant.id, as_text(files), list(tests[: depth.tests]), depth.effort, strict, is_old=is_undo)


def as_text(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {path: None if content is None else content.decode("latin-1") for path, content in files.items()}


def with_result(mutant: Mutant, result: Result | None) -> Mutant:
    """Return the mutant with its witness, or with how far the search for one went."""
    if result is None:
        return mutant
    if not result.found:
        searched = "varied" if result.tries >= LEAST_TRIES else "recorded" if result.spent else "no"
        kind = mutant.advisory_class or (DEFAULT_ARGUMENT if result.repeats_default else None)
        return mutant.model_copy(update={"searched": searched, "advisory_class": kind})
    found = result.found[0]
    witness = Witness(
        call=found.call,
        original=found.original,
        mutant=found.other,
        test=found.test,
        differs_in=found.differs_in,
        seen_in=found.seen_in and NodeId(found.seen_in).function,
    )
    return mutant.model_copy(update={"witness": witness})


def _dealt(versions: Sequence[Version], jobs: int) -> list[list[Version]]:
    """Share the versions out, so that each job may take about as long."""

    def cost(version: Version) -> int:
        return version.effort + TEST_COST * len(version.tests) * version.most

    shares: list[list[Version]] = [[] for _ in versions[:jobs]]
    for version in sorted(versions, key=cost, reverse=True):
        min(shares, key=lambda share: sum(map(cost, share))).append(version)
    return shares


@dataclass(frozen=True)
class Searches:
    """A version's result does not depend on which others are searched with it."""

    runner: PluginRunner
    # Puts tests in the order in which they are to run.
    in_order: Callable[[set[NodeId]], Sequence[NodeId]]
    jobs: int = 1

    def run(self, versions: Sequence[Version]) -> dict[str, Result]:
        alone = list(filter(self._needs_to_be_alone, versions))
        shares = _dealt([version for version in versions if version.tests and version not in alone], self.jobs)
        results: dict[str, Result] = {}
        for share, answer in zip(shares, self._side_by_side(shares), strict=True):
            if answer is None:
                alone += share
            else:
                results |= answer
        return results | (self._job(alone, alone=True) or {}) if alone else results

    def _side_by_side(self, shares: Sequence[list[Version]]) -> list[dict[str, Result] | None]:
        pool = ThreadPoolExecutor(self.jobs)
        try:
            return list(pool.map(self._job, shares))
        finally:
            # After an interrupt the jobs end only once the engine is closed.
            pool.shutdown(wait=False, cancel_futures=True)

    def _needs_to_be_alone(self, version: Version) -> bool:
        is_unconfined = self.runner.sandboxes.level == NONE
        return any(is_unconfined or self.runner.contends(NodeId(test)) for test in version.tests)

    def _job(self, versions: list[Version], alone: bool = False) -> dict[str, Result] | None:
        sandboxes = self.runner.sandboxes
        is_confined = sandboxes.level != NONE
        request = messages.Request(
            repository=str(self.runner.launcher.repository),
            versions=versions if is_confined else [version._replace(effort=0) for version in versions],
            offers_tests=is_confined and not (alone and sandboxes.footprint.servers),
            is_confined=is_confined,
        )
        tests = self.in_order({NodeId(test) for version in versions for test in version.tests})
        seconds = SECONDS + SECONDS_FOR_EACH * len(versions)
        answer = self.runner.run(SEARCHER, messages.encode(request), tests, alone, seconds)
        try:
            return None if answer is None else messages.decode_results(answer)
        except ValueError:
            return {}
