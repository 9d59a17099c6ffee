"""How often `integrity` would hand over the commits of real projects.

    python benchmarks/integrity_history.py CLONE... [--commits 100] [--show]

It replays the last commits on each clone's first-parent line, each against its parent, in a temporary clone.
Only the static part of the invariant is measured: no test is run.
"""

import statistics
import time
from collections import Counter
from dataclasses import dataclass

from static_replay import argument_parser, commits
from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.integrity import HarnessReview
from tracegate_validation.integrity.product_names import Product
from tracegate_validation.integrity.sides import Sides
from tracegate_validation.integrity.tests.losses import CheckStatus
from tracegate_validation.integrity.tests.run_results import RunResults
from tracegate_validation.integrity.tests.suite import SuiteDiff
from tracegate_validation.source.changed_code import read_changed_code


@dataclass(frozen=True)
class Replay:
    title: str
    edits: list[HarnessEdit]
    touches_tests: bool
    # A test's set-up was edited, or its skip depends on the machine. The gate would settle that by a run.
    needs_rerun: bool
    seconds: float


class NothingSkipped(RunResults):
    def ran_in_full(self, test_id: str) -> bool:
        return True


def replay(title: str, checkout: Checkout) -> Replay:
    code = read_changed_code(checkout)
    start = time.process_time()
    edits = HarnessReview(checkout, code, ()).edits(None, None)
    seconds = time.process_time() - start
    needs_rerun = False
    if all(edit.code == "test-skipped" for edit in edits):
        sides = Sides(checkout)
        comparisons = SuiteDiff(sides, Product(sides, code), NothingSkipped(sides, None, None)).comparisons
        if all(each.status is CheckStatus.KEPT for each in comparisons):
            edits, needs_rerun = [], bool(edits) or any(each.has_other_set_up for each in comparisons)
    return Replay(title, edits, bool(checkout.change.paths(Kind.TEST)), needs_rerun, seconds)


def show(found: Replay) -> None:
    print(f"{'HANDED OVER' if found.edits else 'passed'}: {found.title}" + " (needs a rerun)" * found.needs_rerun)
    for edit in found.edits:
        print(f"    {edit.code}: {edit.summary}")
        for sign, text in (("-", edit.before), ("+", edit.after)):
            print("".join(f"        {sign} {line}\n" for line in text.splitlines()), end="")


def summary(name: str, found: list[Replay]) -> str:
    handed = sum(bool(each.edits) for each in found)
    testing = sum(each.touches_tests for each in found)
    return (
        f"{name}: {len(found)} commits, {testing} touch tests, {handed} handed over ({handed / len(found):.1%}), "
        f"{sum(each.needs_rerun for each in found)} more need a rerun"
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--show", action="store_true", help="list the hand-offs, and the passes that touch tests")
    options = parser.parse_args()
    everything: list[Replay] = []
    for clone in options.clones:
        found = [replay(*commit) for commit in commits(clone, options.commits, options.skip)]
        for each in found:
            if options.show and (each.edits or each.touches_tests):
                show(each)
        print(summary(str(clone), found), flush=True)
        everything += found
    print(summary("all (static part only; no test was run)", everything))
    codes = Counter(code for each in everything for code in {edit.code for edit in each.edits})
    print("commits by code:", ", ".join(f"{code} {count}" for code, count in codes.most_common()))
    times = [each.seconds * 1000 for each in everything]
    median, slow = statistics.median(times), statistics.quantiles(times, n=10)[-1]
    print(f"processor time: median {median:.0f} ms, 90th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main()
