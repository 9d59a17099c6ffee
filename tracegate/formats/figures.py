"""Puts the oversight metrics into sentences, the same for `tracegate metrics` and for the oversight page."""

from typing import NamedTuple

from tracegate.formats.summary import counted, span
from tracegate_contracts.figures import Calibration, Metrics, Proportion, SignalToNoise
from tracegate_envelope.oversight.metrics import FEWEST_HOURS

NOT_MEASURED = "not measured"
TOO_EARLY = "too early to tell"


class Reading(NamedTuple):
    """A metric's value, and a sentence that says what it rests on."""

    value: str
    sentence: str


def burden(figures: Metrics) -> Reading:
    rbi = figures.rbi
    cases = counted(rbi.hand_offs, "case")
    if not rbi.hand_offs:
        return Reading(NOT_MEASURED, "No case went to a reviewer.")
    if rbi.value is None or rbi.mean_review_hours is None or figures.since is None:
        return Reading(NOT_MEASURED, f"{cases} went to a reviewer, and none was opened and then decided.")
    seconds = (figures.until - figures.since).total_seconds()
    pace = f"{cases} went to a reviewer in {span(seconds)}."
    if seconds < FEWEST_HOURS * 3600:
        return Reading(TOO_EARLY, f"{pace} It takes a day of data to estimate the load.")
    time = f"A review took {span(rbi.mean_review_hours * 3600)} on average ({rbi.n} timed)."
    need = f"That needs {rbi.value * rbi.hours_per_week:.1f} of the reviewers' {rbi.hours_per_week:g} hours a week."
    return Reading(f"{rbi.value:.2f}", f"{pace} {time} {need}")


def overload(figures: Metrics) -> str | None:
    """Return the warning that the reviewers cannot keep up, if that is so."""
    if not figures.rbi.warning:
        return None
    return (
        f"Reviews take {figures.rbi.value:.0%} of the reviewers' hours, and from 100% the queue only grows. "
        "Fix the commonest cause of UNDETERMINED, or give reviews more time (`review.hours-per-week`)."
    )


def reversals(share: Proportion, verdicts: str) -> Reading:
    if share.interval is None:
        return Reading(NOT_MEASURED, f"No person has judged a {verdicts}.")
    low, high = share.interval
    judged = counted(share.n, f"{verdicts} verdict")
    sentence = f"People disagreed with {share.count} of {judged} (95% interval: {low:.1%} to {high:.1%})."
    return Reading(f"{share.value:.1%}", sentence)


def signal(snr: SignalToNoise) -> Reading:
    if not snr.n:
        return Reading(NOT_MEASURED, "No reviewer has decided a case that the gate sent them.")
    sentence = f"Reviewers found a real problem in {snr.problems} of the {counted(snr.n, 'case')} that they decided."
    return Reading("all signal" if snr.value is None else f"{snr.value:.2f}", sentence)


def calibration(ce: Calibration) -> Reading:
    if ce.value is None:
        return Reading(NOT_MEASURED, "No validator stated a confidence on a case that a person judged.")
    errors = "; ".join(f"{name}: {each.value:.3f} (n = {each.n})" for name, each in ce.validators.items())
    return Reading(f"{ce.value:.3f}", f"The gap between stated confidence and accuracy is, for {errors}.")
