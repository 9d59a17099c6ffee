"""Lists the changed files that no invariant measured, so that a PASS claims no more than it should."""

from collections.abc import Iterator

from tracegate_contracts.change import ChangedFile, Kind
from tracegate_contracts.evidence import Evidence, Status, UnmeasuredFile
from tracegate_contracts.patterns import matching
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.file_kinds import data_role

# These gaps mean that nothing in a Python file was read.
UNREAD = frozenset({"unparsable", "past-limit", "outside-domain"})
BY_ROLE = {
    "tooling": "It holds settings for tools, and no test shows their effect.",
    "prose": "It is documentation.",
    "media": "It is an image, a font, a style sheet or a translation.",
    "data": "It lies outside the shipped packages, and neither the product nor the tests name it.",
}


def with_unmeasured_files(evidence: Evidence, checkout: Checkout) -> Evidence:
    """Return the evidence with every such file in `not_measured`. A reason that is already there stays."""
    found = {file.path: file for file in (*_unmeasured(evidence, checkout), *evidence.not_measured)}
    return evidence.adding(not_measured=tuple(found[path] for path in sorted(found)))


def _unmeasured(evidence: Evidence, checkout: Checkout) -> Iterator[UnmeasuredFile]:
    judged = _validated(evidence, checkout) | {edit.path for edit in evidence.harness_edits or () if edit.path}
    for file in evidence.change.files:
        if file.path not in judged and (reason := _reason(file, evidence, checkout)):
            yield UnmeasuredFile(path=file.path, reason=reason)


def _validated(evidence: Evidence, checkout: Checkout) -> set[str]:
    answered = {run.name for run in evidence.validators if run.answer}
    validators = (each for each in checkout.policy.validators if each.name in answered)
    return {path for each in validators for path in matching(each.paths, evidence.change.files, checkout.folder)}


def _reason(file: ChangedFile, evidence: Evidence, checkout: Checkout) -> str | None:
    if file.kind is Kind.OUTSIDE:
        return "It is outside the project's folder."
    if file.kind is Kind.EXCLUDED and not checkout.kinds.is_in_scope(file.path):
        return "The policy's `exclude` names it."
    if evidence.symbols is None:
        return "The check did not get as far as measuring it."
    if file.kind is Kind.PRODUCT:
        return "It could not be read as Python code." if _is_unread(file, evidence) else None
    return None if file.kind is Kind.TEST else _reason_for_other(file, evidence, checkout)


def _is_unread(file: ChangedFile, evidence: Evidence) -> bool:
    return any(gap.path == file.path and gap.code in UNREAD for gap in evidence.gaps)


def _reason_for_other(file: ChangedFile, evidence: Evidence, checkout: Checkout) -> str | None:
    # A cached check of code alone need not load it.
    from tracegate_validation.settings.dependency_lists import PACKAGING_FILES, is_dependency_list

    if file.path.rpartition("/")[2] in PACKAGING_FILES:
        return "Only its dependencies, entry points and test settings were checked."
    if is_dependency_list(file.path):
        return None if evidence.suite else "The tests did not run, so it was not compared with their environment."
    if file.kind is Kind.EXCLUDED:
        return "It belongs to the docs, examples, benchmarks or scripts, which the presets exclude."
    if file.kind is Kind.FOREIGN:
        return "It is code that is not Python."
    if not checkout.kinds.is_product_data(file.path):
        return BY_ROLE[data_role(file.path)]
    return None if _was_undone(file.path, evidence) else "It is the product's data, and no edit to it was undone."


def _was_undone(path: str, evidence: Evidence) -> bool:
    run = (each for each in evidence.mutants if each.status not in {Status.SUPPRESSED, Status.UNDETERMINED})
    return any(each.symbol == f"{path}::<file>" or f"\n+++ b/{path}\n" in each.patch for each in run)
