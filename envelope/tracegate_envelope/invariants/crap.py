"""Checks that no changed symbol is too complex for how well it is tested: C² · (1 - coverage)³ + C is below a limit."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count

from tracegate_contracts.evidence import Coverage, Evidence, Symbol
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.units import exact, percent
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope.invariants.discrimination import symbols_with_new_survivors
from tracegate_envelope.invariants.unmeasured import not_measured

# Under `legacy`, how many tested branches a function that was already over the limit may gain in one change.
EXTRA_BRANCHES = 2
TEST_THE_CHANGE = "Add tests that run every changed line, take every new branch and kill their mutants."


def findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    if evidence.symbols is None:
        yield not_measured("crap")
    with_survivors = symbols_with_new_survivors(evidence, policy)
    for symbol in evidence.symbols or ():
        if symbol.coverage is not None:
            yield from _excess(symbol, symbol.coverage, policy, symbol.id in with_survivors)
        elif not symbol.omitted:
            yield not_measured("crap", symbol)


def _excess(symbol: Symbol, coverage: Coverage, policy: Policy, has_survivors: bool) -> Iterator[Finding]:
    if coverage.crap(symbol.complexity) < exact(policy.crap.limit):
        return
    allowed = _is_within_allowance(symbol, coverage, policy)
    inherited = allowed and _change_is_tested(symbol, coverage, has_survivors)
    if not (inherited and policy.legacy):
        remedy = TEST_THE_CHANGE if allowed and policy.legacy else _remedy(symbol.complexity, policy.crap.limit)
        yield _too_high(symbol, coverage, policy.crap.limit, remedy, inherited)


def _is_within_allowance(symbol: Symbol, coverage: Coverage, policy: Policy) -> bool:
    """Tell whether it is an old function that gained no branch, or was over the limit and gained only a few."""
    if symbol.base_complexity is None:
        return False
    # The base's suite is not run, so today's coverage of the old lines stands in for the base's.
    old_lines = coverage.on(set(coverage.statements).difference(symbol.changed_lines))
    was_over = old_lines.crap(symbol.base_complexity) >= exact(policy.crap.limit)
    return symbol.complexity <= symbol.base_complexity + (EXTRA_BRANCHES if was_over else 0)


def _change_is_tested(symbol: Symbol, coverage: Coverage, has_survivors: bool) -> bool:
    assert symbol.base_complexity is not None
    changed = coverage.on(symbol.changed_lines)
    has_grown = symbol.complexity > symbol.base_complexity
    return not changed.missing_statements and not (has_grown and (changed.missing_branches or has_survivors))


def _too_high(symbol: Symbol, coverage: Coverage, limit: float, remedy: str, inherited: bool) -> Finding:
    score = _rounded(coverage.crap(symbol.complexity), exact(limit))
    reason = f"{symbol.name} has a CRAP score of {score}; it must be below {limit:.15g}."
    if symbol.base_complexity is not None and symbol.base_complexity >= limit:
        reason += f" The limit was already broken on the base, where its complexity was {symbol.base_complexity}."
    return Finding(
        id=short_id("crap", symbol.id),
        invariant="crap",
        verdict=Verdict.FAIL,
        code="crap-high",
        path=symbol.path,
        line=symbol.line,
        symbol=symbol.id,
        reason=reason,
        evidence=f"Complexity {symbol.complexity}, coverage {percent(coverage.share)}. {coverage.shortfall}".strip(),
        remedy=remedy,
        old_debt=inherited,
    )


def _rounded(score: Fraction, limit: Fraction) -> str:
    """Write the score with enough decimals that it does not look below the limit."""
    decimals = next(decimals for decimals in count(1) if round(score, decimals) >= limit)
    return f"{float(score):.{decimals}f}"


def _remedy(complexity: int, limit: float) -> str:
    if complexity >= limit:
        return (
            f"More tests cannot fix this: split it into functions with a complexity below {limit:g} each. "
            "Every `if`, loop, `except`, `and`, `or` and comprehension adds one."
        )
    needed = math.floor(100 * (1 - math.cbrt((limit - complexity) / complexity**2))) + 1
    return f"Add tests until they run at least {needed}% of it, or split it into simpler functions."
