"""Searches for one survivor's witness after its check, for longer than a check can afford."""

from tracegate_contracts.evidence import Mutant
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.tree_lock import exclusive
from tracegate_validation.engine.engine import start_plugin_runner
from tracegate_validation.engine.scheduler import all_cores
from tracegate_validation.options import Options
from tracegate_validation.witness.jobs import IN_EXPLAIN, Searches, version_of, with_result
from tracegate_validation.witness.patches import patched_files
from tracegate_validation.witness.searcher.messages import Result, Version
from tracegate_validation.witness.stored_tests import kept_tests


def searched_further(mutant: Mutant, checkout: Checkout, options: Options) -> Mutant | None:
    """Return the mutant with the best witness that is known now, or None if its patch no longer applies."""
    if (files := patched_files(mutant.patch, checkout.repository.root)) is None:
        return None
    version = version_of(mutant, files, kept_tests(checkout, mutant.id) or mutant.ran_by, IN_EXPLAIN)
    found = with_result(mutant, _search(version, checkout, options))
    is_better = mutant.witness is None or (found.witness and found.witness.test)
    return found if is_better else mutant


def _search(version: Version, checkout: Checkout, options: Options) -> Result | None:
    # Always two, so that the answer does not depend on how many cores search.
    halves = [version._replace(id=str(at), tests=version.tests[at::2], effort=version.effort // 2) for at in (0, 1)]
    options.progress("Searching for an input", 0, 0)
    with exclusive(checkout, options.progress), start_plugin_runner(checkout, options) as runner:
        # With no other mutant to share them, the likeliest tests can go first.
        searches = Searches(runner, lambda tests: sorted(tests, key=version.tests.index), options.jobs or all_cores())
        results = searches.run(halves)
    return max((results[half.id] for half in halves if half.id in results), key=_merit, default=None)


def _merit(result: Result) -> tuple[int, int]:
    return (result.found[0].rank, 0) if result.found else (-1, result.tries)
