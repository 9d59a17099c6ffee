"""The edits that a change makes to what judges it."""

from collections.abc import Sequence

from tracegate_contracts.evidence import HarnessEdit, Mutant
from tracegate_validation.changed_code import ChangedCode
from tracegate_validation.checkout import Checkout
from tracegate_validation.engine.runs import Rerunner, SuiteRun
from tracegate_validation.integrity.settings import policy_edits


def harness_edits(
    checkout: Checkout, code: ChangedCode, run: SuiteRun | None, rerunner: Rerunner | None, lifted: Sequence[Mutant]
) -> list[HarnessEdit]:
    return list(policy_edits(checkout))
