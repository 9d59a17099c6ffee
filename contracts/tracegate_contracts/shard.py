"""One part of a check that is split over several machines."""

from tracegate_contracts.evidence import Evidence
from tracegate_contracts.model import Model
from tracegate_contracts.policy import Policy


class Shard(Model):
    """All that `merge` needs to judge the parts as one."""

    # Counted from 1.
    index: int
    count: int
    evidence: Evidence
    policy: Policy
    # The name of the base, and the commit at its tip.
    base: tuple[str, str]
