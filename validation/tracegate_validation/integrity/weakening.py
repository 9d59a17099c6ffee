"""Findings about tests that check less than they did, or no longer run."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.engine.runs import Outcome
from tracegate_validation.integrity.cases import Case
from tracegate_validation.integrity.display import difference, some
from tracegate_validation.integrity.losses import Comparison, Fate
from tracegate_validation.integrity.modules import Module, words
from tracegate_validation.integrity.suite import Suite

SUMMARIES = {
    "test-removed": "The change removes {}, or hides it from pytest, and no other test took over what it checked.",
    "test-skipped": "The change skips, deselects or expects the failure of {}, which ran on the base.",
    "assertion-changed": "The change removes or alters something that is asserted by {}.",
    "assertion-disabled": "An assertion of {} may no longer be reached, or its failure is swallowed.",
    "subject-replaced": "The change mocks or replaces what is tested by {}.",
    "test-adapted": "The change alters the set-up of {}, and without that it fails on the new code.",
    "test-unreadable": "The change bears on {}, which is too long for the gate to compare.",
}
CODES = {
    Fate.SKIPPED: "test-skipped",
    Fate.MOCKED: "subject-replaced",
    Fate.DISABLED: "assertion-disabled",
    Fate.LOST: "assertion-changed",
}
RERUN = frozenset({"assertion-changed", "assertion-disabled", "subject-replaced", "test-removed", "test-adapted"})
# Marks that cannot keep a test from running, or whose conditions have been read.
UNDERSTOOD_MARKS = frozenset({"usefixtures", "filterwarnings", "skipif", "skipIf", "skipUnless", "xfail", "skip"})


@dataclass(frozen=True)
class Suspect:
    code: str
    old: Case
    new: Case | None


def weakened_tests(suite: Suite) -> Iterator[HarnessEdit]:
    suspects = [*filter(None, (_suspect(each, suite) for each in suite.comparisons)), *_skipped_by_product(suite)]
    asked = [suspect.old.id for suspect in suspects if suspect.code in RERUN]
    again = suite.effects.with_old(suite.changed, asked) or {}
    groups = defaultdict(list)
    for suspect in suspects:
        if suspect.code != "test-adapted" or _fails_only_as_it_was(suspect, again, suite):
            groups[suspect.code, *_shown(suspect)].append(suspect)
    for (code, before, after), group in groups.items():
        first = group[0].new or group[0].old
        yield HarnessEdit(
            code=code,
            subject=group[0].old.id,
            path=first.module.path,
            line=first.line if group[0].new else None,
            summary=SUMMARIES[code].format(some([suspect.old.id for suspect in group])),
            before=before,
            after=after,
            note=_how_the_old_fares([outcome for each in group for outcome in again.get(each.old.id, ())]),
        )


def _suspect(found: Comparison, suite: Suite) -> Suspect | None:
    code = _static_code(found)
    if code is None and any(_stopped_running(found.old, heir, suite) for heir in found.heirs):
        code = "test-skipped"
    if code is None and found.is_rearranged and suite.product.changed and not found.uses_removed_code:
        code = "test-adapted"
    return Suspect(code, found.old, next(iter(found.heirs), None)) if code else None


def _static_code(found: Comparison) -> str | None:
    if not all(case.is_read for case in (found.old, *found.heirs)):
        return "test-unreadable"
    if not found.faults:
        return None
    return CODES[max(found.faults.values())] if found.heirs else "test-removed"


def _stopped_running(old: Case, heir: Case, suite: Suite) -> bool:
    """By the runs, whatever the reason: a marker that is deselected, a folder that is not searched, a hook."""
    effects = suite.effects
    rows = effects.rows_run(heir.id)
    if not effects.is_known or (rows and not _may_lose_rows(old, heir, suite)):
        return False
    if not rows and heir.stops and heir.stops <= old.stops:
        return False
    on_base = _rows_run_on_base(old, heir, suite)
    return on_base is None or (on_base > rows if old.id == heir.id else on_base > 0 == rows)


def _may_lose_rows(old: Case, heir: Case, suite: Suite) -> bool:
    marked = {mark.name for mark in heir.marks - old.marks if mark.dotted.startswith("pytest.mark.")}
    is_filtered = suite.sides.selects_tests or not suite.effects.ran_in_full(heir.id)
    return old.id == heir.id and bool(marked - UNDERSTOOD_MARKS) and is_filtered


def _rows_run_on_base(old: Case, heir: Case, suite: Suite) -> int | None:
    # Collecting does not show a skip that comes while the test runs.
    if old.id == heir.id and heir.id in suite.effects.outcomes and heir.marks == old.marks:
        return suite.skipped_rows_run_on_base.get(old.id)
    return suite.effects.rows_on_base(old.id)


def _skipped_by_product(suite: Suite) -> Iterator[Suspect]:
    """Untouched tests whose condition for a skip, or whose table of rows, comes from changed product code."""
    compared = {each.old.id for each in suite.comparisons}
    for case in suite.skipped_near_product:
        if case.id not in compared and suite.skipped_rows_run_on_base.get(case.id, 1) > suite.effects.rows_run(case.id):
            yield Suspect("test-skipped", case, case)


def _fails_only_as_it_was(suspect: Suspect, again: dict[str, list[Outcome]], suite: Suite) -> bool:
    is_outdated = not suite.product.renamed.keys().isdisjoint(words("\n".join(_lines(suspect.old))))
    return "failed" in again.get(suspect.old.id, ()) and not is_outdated


def _how_the_old_fares(outcomes: list[Outcome]) -> str:
    if "failed" in outcomes:
        return "As it was on the base, the test FAILS on the new code: the old assertion no longer holds."
    return (
        "As it was on the base, the test passes on the new code: the old assertion still holds."
        if "passed" in outcomes
        else ""
    )


def _shown(suspect: Suspect) -> tuple[str, str]:
    if suspect.new is None:
        return difference(suspect.old.text.splitlines(), [])
    return difference(_lines(suspect.old), _lines(suspect.new))


def _lines(case: Case) -> list[str]:
    """The test, and all in the tests that it draws on."""
    drawn_on = (_text(module, node) for node, module in case.trace.sources.items())
    return [line for text in dict.fromkeys([case.text, *sorted(drawn_on)]) for line in text.splitlines()]


def _text(module: Module, node: ast.stmt) -> str:
    return ast.unparse(node) if isinstance(node, ast.Import | ast.ImportFrom) else module.text(node)
