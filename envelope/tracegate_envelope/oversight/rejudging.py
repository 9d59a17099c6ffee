"""Judges a stored case again under another policy, or says why that cannot be done."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import TypeVar

from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import STOPPED_EARLY, Evidence
from tracegate_contracts.policy import BUILT_IN_INVARIANTS, Policy, Validator
from tracegate_contracts.verdict import Judgment, Verdict
from tracegate_envelope.invariants import judge
from tracegate_envelope.invariants.unmeasured import NOT_MEASURED
from tracegate_envelope.review.cases import Case
from tracegate_validation.change.file_kinds import Kinds
from tracegate_validation.measure import DUPLICATE_FLOOR

T = TypeVar("T")
# The gaps that are the gate at work, and not the gate breaking down.
BY_DESIGN = {"outside-domain", "suite-fails", "validator-edited", STOPPED_EARLY}


class Skip(StrEnum):
    """Why a stored case cannot be judged under another policy."""

    MACHINERY = "the check could not run properly"
    NO_EVIDENCE = "no evidence is stored"
    STOPPED = "the check stopped early"
    TESTS = "the tests ran with other arguments"
    MUTANTS = "only changed lines were mutated"
    NO_MUTANTS = "no mutant was run"
    DUPLICATES = "pairs so little alike were not kept"
    EXCLUDED = "a file was excluded then"
    VALIDATOR = "a validator was not run"


def rejudge(case: Case | None, policy: Policy) -> Verdict | Skip:
    """Return the verdict that the policy would have given, whatever its mode."""
    if case is None or case.evidence is None:
        return Skip.NO_EVIDENCE
    evidence = _as_under(policy, case.evidence, case.policy)
    judgment = judge(evidence, policy.model_copy(update={"mode": "auto"}))
    if _broke_down(judgment, evidence):
        return Skip.MACHINERY
    return _unmeasured(evidence, case.policy, policy) or _unfinished(judgment) or judgment.verdict


def _as_under(policy: Policy, evidence: Evidence, then: Policy) -> Evidence:
    """Leave out what this policy excludes, and the answers of validators that it would have run differently."""
    asked = [_question(validator) for validator in then.validators]
    same = {validator.name for validator in policy.validators if _question(validator) in asked}
    runs = tuple(run for run in evidence.validators if run.name in same)
    return _without_excluded(evidence, _Exclusion(policy, evidence.folder)).adding(validators=runs)


def _question(validator: Validator) -> dict[str, object]:
    return validator.model_dump(exclude={"min_confidence", "timeout"})


class _Exclusion:
    def __init__(self, policy: Policy, folder: str) -> None:
        self._kinds = Kinds(folder, policy.exclude, ())

    def __contains__(self, path_or_symbol: str | None) -> bool:
        path = (path_or_symbol or "").partition("::")[0]
        return bool(path) and self._kinds.of(path) is Kind.EXCLUDED

    def without(self, items: Iterable[T], places: Callable[[T], list[str | None]]) -> tuple[T, ...]:
        return tuple(item for item in items if not any(place in self for place in places(item)))


def _without_excluded(evidence: Evidence, excluded: _Exclusion) -> Evidence:
    symbols, pairs = evidence.symbols, evidence.duplicates
    kept = {
        "symbols": symbols and excluded.without(symbols, lambda symbol: [symbol.path]),
        "duplicates": pairs and excluded.without(pairs, lambda pair: [pair.symbol, pair.other]),
        "broken_references": excluded.without(evidence.broken_references, lambda reference: [reference.path]),
        "gaps": excluded.without(evidence.gaps, lambda gap: [gap.path]),
    }
    return evidence.model_copy(update=kept)


def _broke_down(judgment: Judgment, evidence: Evidence) -> bool:
    gaps = [*evidence.gaps, *(run.trouble for run in evidence.validators if run.trouble)]
    faults = {"mutant-undetermined", *(gap.code for gap in gaps)} - BY_DESIGN
    return any(finding.code in faults for finding in judgment.findings)


def _unmeasured(evidence: Evidence, then: Policy, policy: Policy) -> Skip | None:
    """Find what this policy needs and the policy of the day did not measure. The evidence does not show it."""
    lacks = {
        Skip.TESTS: policy.tests.args != then.tests.args,
        Skip.NO_MUTANTS: evidence.symbols and then.discrimination.min == 0 < policy.discrimination.min,
        Skip.MUTANTS: then.legacy and not policy.legacy and _has_old_code(evidence),
        Skip.DUPLICATES: evidence.symbols and policy.duplication.limit < min(DUPLICATE_FLOOR, then.duplication.limit),
        Skip.EXCLUDED: _takes_in_more(evidence, then, policy),
    }
    return next((skip for skip, lacking in lacks.items() if lacking), None)


def _has_old_code(evidence: Evidence) -> bool:
    return any(each.base_complexity is not None or each.id.endswith("::<module>") for each in evidence.symbols or ())


def _takes_in_more(evidence: Evidence, then: Policy, policy: Policy) -> bool:
    before, now = (_Exclusion(each, evidence.folder) for each in (then, policy))
    return any(path in before and path not in now for path in evidence.change.paths(Kind.EXCLUDED))


def _unfinished(judgment: Judgment) -> Skip | None:
    """Skip a check that stopped early, unless it had found a FAIL. Always skip if a validator never ran."""
    missing = [finding for finding in judgment.findings if finding.code in {NOT_MEASURED, STOPPED_EARLY}]
    if any(finding.code == NOT_MEASURED and finding.invariant not in BUILT_IN_INVARIANTS for finding in missing):
        return Skip.VALIDATOR
    return Skip.STOPPED if missing and judgment.verdict is not Verdict.FAIL else None
