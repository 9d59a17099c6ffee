"""Edits to the policy, compared by effective values."""

from collections.abc import Iterator

from tracegate_contracts.errors import UsageError
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.checkout import Checkout
from tracegate_validation.policy_file import policy_in


def policy_edits(checkout: Checkout) -> Iterator[HarnessEdit]:
    try:
        new = policy_in(checkout.work, checkout.folder, "in the work tree").policy.values()
    except UsageError as error:
        yield HarnessEdit(code="invalid-policy", subject="policy", summary="The policy is invalid.", after=str(error))
        return
    old = policy_in(checkout.base, checkout.folder, "on the base").policy.values()
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            yield HarnessEdit(
                code="policy-changed",
                subject=key,
                summary=f"The change edits `{key}` in the policy.",
                before=str(old.get(key)),
                after=str(new.get(key)),
            )
