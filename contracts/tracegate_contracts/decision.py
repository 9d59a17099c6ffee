"""From a verdict to what may happen next."""

from enum import StrEnum

from tracegate_contracts.verdict import Verdict


class Decision(StrEnum):
    ALLOW = "allow"
    RETRY = "retry"
    STOP = "stop"
    DEFER = "defer"
    ESCALATE = "escalate"


def decide(verdict: Verdict) -> Decision:
    if verdict is Verdict.PASS:
        return Decision.ALLOW
    if verdict is Verdict.FAIL:
        return Decision.RETRY
    return Decision.ESCALATE
