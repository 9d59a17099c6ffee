"""Computes the metrics of a period. docs/oversight.md gives the formulas."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from statistics import fmean
from typing import NamedTuple

from tracegate_contracts.evidence import STOPPED_EARLY
from tracegate_contracts.figures import (
    Bin,
    Burden,
    Calibration,
    Cause,
    Figure,
    InvariantFigures,
    Metrics,
    Proportion,
    SignalToNoise,
)
from tracegate_contracts.policy import BUILT_IN_INVARIANTS, Policy
from tracegate_contracts.review import Outcome
from tracegate_contracts.verdict import Verdict, conjunction
from tracegate_envelope import clock
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.oversight.case_history import CaseHistory, read_histories
from tracegate_envelope.oversight.statistics import interval

HOURS_IN_A_WEEK = 168
NEAR_ONE = 0.8
# A shorter period is a burst, such as a first try of the gate, and says nothing of a week's load.
FEWEST_HOURS = 24
BINS = 10


class Claim(NamedTuple):
    """A validator's stated confidence in one answer, and whether people agreed with that answer."""

    validator: str
    confidence: float
    right: bool


def metrics(ledger: Ledger, policy: Policy, since: datetime | None = None, until: datetime | None = None) -> Metrics:
    """Measure the cases that were first checked in the period, as they stood at its end."""
    end = min(filter(None, [until, clock.now()]))
    known = read_histories(ledger, end)
    # Time before the gate was in use would thin out the rate of hand-offs.
    start = max(filter(None, [since, known[0].records[0].time])) if known else None
    cases = [history for history in known if start and history.records[0].time >= start]
    return _figures(cases, start, end, policy, ledger)


def _figures(
    cases: list[CaseHistory], start: datetime | None, end: datetime, policy: Policy, ledger: Ledger
) -> Metrics:
    judged = [history for history in cases if history.good is not None]
    hand_offs = [history for history in cases if history.handed_off]
    allows, blocks = _reversals(judged, Verdict.PASS), _reversals(judged, Verdict.FAIL)
    verdicts = Counter(history.check.verdict for history in cases)
    return Metrics(
        since=start,
        until=end,
        cases=len(cases),
        human_judged=len(judged),
        verdicts={verdict: verdicts[verdict] for verdict in Verdict},
        rbi=_burden(hand_offs, (end - (start or end)).total_seconds() / 3600, policy.review.hours_per_week),
        ovr=proportion(allows + blocks),
        snr=_signal_to_noise(hand_offs),
        ce=calibration(list(_claims(judged, ledger))),
        wrong_allows=proportion(allows),
        wrong_blocks=proportion(blocks),
        invariants=_invariants(cases),
        causes=_causes(cases),
    )


def proportion(events: Sequence[bool]) -> Proportion:
    """Return the share of true values, with its exact 95% interval."""
    count, n = sum(events), len(events)
    return Proportion(value=count / n if n else None, n=n, count=count, interval=interval(count, n) if n else None)


def _reversals(judged: Iterable[CaseHistory], verdict: Verdict) -> list[bool]:
    return [history.good != history.passed for history in judged if history.check.verdict is verdict]


def _burden(hand_offs: Sequence[CaseHistory], hours: float, hours_per_week: float) -> Burden:
    timed = [spent for history in hand_offs if (spent := history.review_hours) is not None]
    rate = len(hand_offs) / hours if hours > 0 else None
    mean = fmean(timed) if timed else None
    value = None if rate is None or mean is None else rate * mean / (hours_per_week / HOURS_IN_A_WEEK)
    return Burden(
        value=value,
        n=len(timed),
        hand_offs=len(hand_offs),
        hand_offs_per_hour=rate,
        mean_review_hours=mean,
        hours_per_week=hours_per_week,
        warning=value is not None and value >= NEAR_ONE and hours >= FEWEST_HOURS,
    )


def _signal_to_noise(hand_offs: Iterable[CaseHistory]) -> SignalToNoise:
    """Count what reviewers found in the cases that they got. An audit counts only where nobody reviewed."""
    found_good = Counter(history.review.permits if history.review else history.good for history in hand_offs)
    problems, approved = found_good[False], found_good[True]
    value = problems / approved if approved else None
    return SignalToNoise(value=value, n=problems + approved, problems=problems, approved=approved)


def _claims(judged: Iterable[CaseHistory], ledger: Ledger) -> Iterator[Claim]:
    for history in judged:
        has_validators = set(history.check.invariants or ()).difference(BUILT_IN_INVARIANTS)
        case = history.stored(ledger) if has_validators else None
        for said in case.report.validators if case else ():
            if said.confidence is not None and said.verdict in {Verdict.PASS, Verdict.FAIL}:
                yield Claim(said.name, said.confidence, right=(said.verdict is Verdict.PASS) == history.good)


def calibration(claims: Sequence[Claim]) -> Calibration:
    """Measure how far the validators' confidence is from their accuracy, together and each alone."""
    names = sorted({claim.validator for claim in claims})
    each = {name: _error([claim for claim in claims if claim.validator == name]) for name in names}
    return Calibration(value=_error(claims).value, n=len(claims), bins=_bins(claims), validators=each)


def _error(claims: Sequence[Claim]) -> Figure:
    gaps = sum(each.n * abs(each.accuracy - each.confidence) for each in _bins(claims))
    return Figure(value=gaps / len(claims) if claims else None, n=len(claims))


def _bins(claims: Iterable[Claim]) -> tuple[Bin, ...]:
    binned = defaultdict(list)
    for claim in claims:
        binned[min(int(claim.confidence * BINS), BINS - 1)].append(claim)
    return tuple(
        Bin(
            low=index / BINS,
            high=(index + 1) / BINS,
            n=len(held),
            confidence=fmean(claim.confidence for claim in held),
            accuracy=fmean(claim.right for claim in held),
        )
        for index, held in sorted(binned.items())
    )


def _invariants(cases: Iterable[CaseHistory]) -> dict[str, InvariantFigures]:
    judged_by = defaultdict(list)
    for history in cases:
        for name, verdict in (history.check.invariants or {}).items():
            judged_by[name].append((verdict, history))
    order = [*(name for name in BUILT_IN_INVARIANTS if name in judged_by), *judged_by]
    return {name: _invariant(name, judged_by[name]) for name in dict.fromkeys(order)}


def _invariant(name: str, judged: Sequence[tuple[Verdict, CaseHistory]]) -> InvariantFigures:
    failed = [history for verdict, history in judged if verdict is Verdict.FAIL]
    # After --fail-fast it is not known what the others would have said.
    complete = [history for _, history in judged if STOPPED_EARLY not in history.check.details["codes"]]
    return InvariantFigures(
        failed=len(failed),
        undetermined=sum(verdict is Verdict.UNDETERMINED for verdict, _ in judged),
        alone=proportion([_without(name, history) is not history.check.verdict for history in complete]),
        overridden=proportion([history.review is Outcome.OVERRIDDEN for history in failed]),
    )


def _without(name: str, history: CaseHistory) -> Verdict:
    return conjunction(verdict for other, verdict in (history.check.invariants or {}).items() if other != name)


def _causes(cases: Iterable[CaseHistory]) -> tuple[Cause, ...]:
    unsure = (history.check for history in cases if history.check.verdict is Verdict.UNDETERMINED)
    counts = Counter(code for check in unsure for code in check.details["codes"])
    return tuple(Cause(code=code, cases=count) for code, count in counts.most_common())
