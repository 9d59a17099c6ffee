"""Finds the edits that a change makes to what judges it: the tests, the harness and the gate's own settings."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from tracegate_contracts.evidence import HarnessEdit, Mutant
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.engine.runs import Rerunner, SuiteRun
from tracegate_validation.integrity.harness.ci import ci_edits
from tracegate_validation.integrity.harness.plugins import entry_point_edits, hook_edits
from tracegate_validation.integrity.harness.pytest_settings import pytest_edits
from tracegate_validation.integrity.harness.runner_patches import runner_patches
from tracegate_validation.integrity.harness.settings import coverage_edits, policy_edits
from tracegate_validation.integrity.harness.shadows import shadows
from tracegate_validation.integrity.product.gaming import gaming_edits
from tracegate_validation.integrity.product.hidden_code import hidden_code, new_reads
from tracegate_validation.integrity.product.pragmas import new_pragmas
from tracegate_validation.integrity.product_names import Product
from tracegate_validation.integrity.sides import Sides
from tracegate_validation.integrity.tests.doctests import doctest_edits
from tracegate_validation.integrity.tests.run_results import RunResults
from tracegate_validation.integrity.tests.snapshots import snapshot_edits
from tracegate_validation.source.changed_code import ChangedCode

OF_THE_HARNESS = (
    policy_edits,
    pytest_edits,
    coverage_edits,
    hook_edits,
    runner_patches,
    entry_point_edits,
    shadows,
    ci_edits,
)


class HarnessReview:
    """Finds those edits in two steps, of which the first needs no run and so can overlap with the suite."""

    def __init__(self, checkout: Checkout, code: ChangedCode, lifted: Sequence[Mutant]) -> None:
        """Find the edits that need no run. `lifted` are the suppressed mutants."""
        self._code = code
        self._sides = sides = Sides(checkout)
        self._product = Product(sides, code)
        self._of_harness = [edit for find in OF_THE_HARNESS for edit in find(sides)]
        self._of_files = [*snapshot_edits(sides, self._product), *new_pragmas(sides, code, lifted)]
        self._of_product = [*new_reads(sides, code), *gaming_edits(code)]
        if sides.changed_tests:
            # The gate has time to spare now, and none once the suite has ended.
            import_module("tracegate_validation.integrity.tests.weakening")

    def edits(self, run: SuiteRun | None, rerunner: Rerunner | None) -> list[HarnessEdit]:
        """Return every edit, once each. `run` is the clean run of the work tree, if there was one."""
        sides, results = self._sides, RunResults(self._sides, run, rerunner)
        edits = [
            *self._of_harness,
            *_of_test_code(sides, self._product, results),
            *doctest_edits(sides, self._product, results),
            *self._of_files,
            *hidden_code(sides, self._code, run.loaded if run else frozenset()),
            *self._of_product,
        ]
        return list({(edit.code, edit.path, edit.subject): edit for edit in edits}.values())


def _of_test_code(sides: Sides, product: Product, results: RunResults) -> Iterator[HarnessEdit]:
    if not sides.changed_tests and not (product.changed and results.skipped):
        return
    # The reader of tests is half of this package, and many changes have no need of it.
    from tracegate_validation.integrity.tests.import_patches import import_time_patches
    from tracegate_validation.integrity.tests.suite import SuiteDiff
    from tracegate_validation.integrity.tests.weakening import weakened_tests

    suite = SuiteDiff(sides, product, results)
    yield from weakened_tests(suite)
    yield from import_time_patches(suite)
