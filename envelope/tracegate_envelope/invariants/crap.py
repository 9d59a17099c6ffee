"""No changed symbol is too complex for how well it is tested: C² · (1 - coverage)³ + C stays below the limit."""

import math
from collections.abc import Iterator
from fractions import Fraction

from tracegate_contracts.evidence import Coverage, Evidence, Symbol
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.units import exact, percent
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope.invariants.unmeasured import not_measured


def findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    if evidence.symbols is None:
        yield not_measured("crap")
    for symbol in evidence.symbols or ():
        if symbol.coverage is None:
            yield not_measured("crap", symbol)
        elif (crap := symbol.coverage.crap(symbol.complexity)) >= exact(policy.crap.limit):
            inherited = _made_no_worse(symbol, symbol.coverage)
            if not (inherited and policy.legacy):
                yield _too_high(symbol, symbol.coverage, crap, policy.crap.limit, inherited)


def _made_no_worse(symbol: Symbol, coverage: Coverage) -> bool:
    no_more_complex = symbol.base_complexity is not None and symbol.complexity <= symbol.base_complexity
    return no_more_complex and not coverage.on(symbol.changed_lines).missing_statements


def _too_high(symbol: Symbol, coverage: Coverage, crap: Fraction, limit: float, inherited: bool) -> Finding:
    reason = f"{symbol.name} has a CRAP score of {float(crap):.1f}; it must be below {limit:g}."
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
        remedy=_remedy(symbol.complexity, limit),
        old_debt=inherited,
    )


def _remedy(complexity: int, limit: float) -> str:
    if complexity >= limit:
        return (
            f"No test can cure this: split it into functions with a complexity below {limit:g} each. "
            "Every `if`, loop, `except`, `and`, `or` and comprehension adds one."
        )
    needed = math.floor(100 * (1 - math.cbrt((limit - complexity) / complexity**2))) + 1
    return f"Add tests until they run at least {needed}% of it, or split it into simpler functions."
