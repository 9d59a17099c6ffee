"""Checks that the tests notice when a changed symbol is made wrong."""

from collections import defaultdict
from collections.abc import Iterator

from tracegate_contracts.evidence import ALIVE, HANDED_ON, Evidence, Mutant, Status, Symbol
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.units import exact
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope.invariants import undos
from tracegate_envelope.invariants.platforms import other_platform
from tracegate_envelope.invariants.unmeasured import not_measured


def findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    if policy.discrimination.min == 0:
        return
    if evidence.symbols is None:
        yield not_measured("discrimination")
    demanded = _demanded(evidence, policy)
    for symbol in evidence.symbols or ():
        if not symbol.mutated:
            yield not_measured("discrimination", symbol)
        yield from _shortfall(symbol, _here(symbol, demanded[symbol.id]), policy)
        yield from _other_platform(symbol, demanded[symbol.id])
        if symbol.only_run_by:
            yield _never_checked(symbol)
    yield from undos.findings(evidence, {each.id for each in evidence.mutants if is_advisory(each, policy)})


def is_advisory(mutant: Mutant, policy: Policy) -> bool:
    """Tell whether the mutant is a survivor that is listed and blocks nothing."""
    return mutant.status is Status.SURVIVED and _may_survive(mutant, policy)


def symbols_with_new_survivors(evidence: Evidence, policy: Policy) -> set[str]:
    """Return the ids of the symbols in which a mutant of a changed line is alive, and counts."""
    demanded = _demanded(evidence, policy)
    return {
        symbol.id
        for symbol in evidence.symbols or ()
        if any(each.status in ALIVE and each.on_changed_line for each in _here(symbol, demanded[symbol.id]))
    }


def _may_survive(mutant: Mutant, policy: Policy) -> bool:
    if mutant.advisory_class is None or policy.discrimination.block_advisory:
        return False
    difference = mutant.witness.differs_in if mutant.witness else "other"
    # An attribute or a test's stand-in that holds the value shows the mutant itself, not that anything depends on it.
    return difference == "other" or (difference == "arguments" and mutant.advisory_class in HANDED_ON)


def _demanded(evidence: Evidence, policy: Policy) -> defaultdict[str, list[Mutant]]:
    """Return the mutants that count toward `discrimination.min`, by symbol."""
    demanded = defaultdict(list)
    for mutant in evidence.mutants:
        if _counts(mutant, policy) and (mutant.on_changed_line or not policy.legacy):
            demanded[mutant.symbol].append(mutant)
    return demanded


def _counts(mutant: Mutant, policy: Policy) -> bool:
    if mutant.status is Status.SUPPRESSED or mutant.operator == "undo":
        return False
    return not (mutant.status in {Status.SURVIVED, Status.UNDETERMINED} and _may_survive(mutant, policy))


def _here(symbol: Symbol, mutants: list[Mutant]) -> list[Mutant]:
    """Leave out the mutants that are alive in code that only runs on another platform."""
    unrun = symbol.coverage.other_platform if symbol.coverage else ()
    return [each for each in mutants if each.status not in ALIVE or not (each.other_platform or each.line in unrun)]


def _other_platform(symbol: Symbol, mutants: list[Mutant]) -> Iterator[Finding]:
    """Ask about the mutants in an expression for another platform. `coverage` asks about whole statements."""
    is_asked = symbol.coverage is not None and symbol.coverage.on(symbol.changed_lines).other_platform
    lines = [each.line for each in mutants if each.other_platform and each.on_changed_line and each.status in ALIVE]
    if lines and not is_asked:
        yield other_platform("discrimination", symbol, lines)


def _shortfall(symbol: Symbol, mutants: list[Mutant], policy: Policy) -> Iterator[Finding]:
    alive = [mutant for mutant in mutants if mutant.status in ALIVE]
    unknown = [mutant for mutant in mutants if mutant.status is Status.UNDETERMINED]
    may_live = len(mutants) * (1 - exact(policy.discrimination.min) / 100)
    if len(alive) > may_live:
        yield from (_alive(symbol, mutant) for mutant in alive)
    # A mutant without a result matters only if its survival would.
    if len(alive) + len(unknown) > may_live:
        yield from (_without_result(symbol, mutant) for mutant in unknown)


def _alive(symbol: Symbol, mutant: Mutant) -> Finding:
    if mutant.status is Status.UNCOVERED:
        code, reason = (
            "mutant-uncovered",
            f"No test runs the line with this mutant of {symbol.name}: {mutant.description}.",
        )
        tests, cure = "No test runs this line.", "Add a test that runs this line and fails with this edit."
    else:
        code, reason = "mutant-survived", f"No test notices this mutant of {symbol.name}: {mutant.description}."
        tests, cure = _tests_that_ran(mutant), "Add or tighten an assertion so that a test fails with this edit."
    waiver = f"If no test could, put this in {symbol.name} for a reviewer: # tracegate: waive {mutant.id}: REASON"
    return _finding(symbol, mutant, Verdict.FAIL, code, reason, tests, f"{cure} {waiver}")


def _never_checked(symbol: Symbol) -> Finding:
    return Finding(
        id=short_id("discrimination", "result-unchecked", symbol.id),
        invariant="discrimination",
        verdict=Verdict.FAIL,
        code="result-unchecked",
        path=symbol.path,
        line=symbol.line,
        symbol=symbol.id,
        reason=f"The tests run {symbol.name}, but none looks at what it does.",
        evidence=f"Its mutants die only by crashing. These run it and assert nothing: {', '.join(symbol.only_run_by)}",
        remedy=f"Assert what {symbol.name} returns or changes, so that a wrong result fails a test too.",
    )


def _tests_that_ran(mutant: Mutant) -> str:
    if not mutant.ran_by:
        return "The whole suite passed with it."
    more = mutant.ran_by_count - len(mutant.ran_by)
    return f"Tests that ran it and still passed: {', '.join(mutant.ran_by)}" + (f" and {more} more" if more else "")


def _without_result(symbol: Symbol, mutant: Mutant) -> Finding:
    reason = f"It is not known whether a test notices this mutant of {symbol.name}: {mutant.description}."
    remedy = (
        "Make the tests that run it pass on every run and keep their files in `tmp_path`, "
        "or have a reviewer judge the mutant."
    )
    why = mutant.note or "The mutant has no result."
    return _finding(symbol, mutant, Verdict.UNDETERMINED, "mutant-undetermined", reason, why, remedy)


def _finding(
    symbol: Symbol, mutant: Mutant, verdict: Verdict, code: str, reason: str, detail: str, remedy: str
) -> Finding:
    return Finding(
        id=mutant.id,
        invariant="discrimination",
        verdict=verdict,
        code=code,
        path=symbol.path,
        line=mutant.line,
        symbol=symbol.id,
        reason=reason,
        evidence=f"{mutant.excerpt.rstrip()}\n{detail}",
        remedy=remedy,
        old_debt=not mutant.on_changed_line,
    )
