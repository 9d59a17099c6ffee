"""The policy's validators."""

from collections.abc import Iterator

from tracegate_contracts.evidence import Evidence, Gap
from tracegate_contracts.policy import Policy
from tracegate_validation.checkout import Checkout
from tracegate_validation.options import Options


def validated(evidence: Evidence, checkout: Checkout, options: Options) -> Evidence:
    return evidence.adding(*_unenforced(evidence, checkout.policy))


def _unenforced(evidence: Evidence, policy: Policy) -> Iterator[Gap]:
    """A rule that the policy sets and this version cannot apply must not pass in silence."""
    for validator in () if evidence.change.empty else policy.validators:
        yield Gap(
            invariants=(validator.name,),
            code="validator-not-run",
            reason=f"The validator {validator.name} was not run.",
            evidence="The policy lists it, and this version of tracegate runs no validators.",
            remedy="Run it as a step of its own, and take it out of the base's policy.",
        )
