"""Everything that the gate measures about a change, in the order in which it can be had."""

from collections.abc import Generator

from tracegate_contracts.evidence import Evidence
from tracegate_validation.checkout import Checkout
from tracegate_validation.options import Options


def measure(checkout: Checkout, options: Options) -> Generator[Evidence, None, None]:
    """The evidence so far, after each step. Closing the generator stops the work."""
    yield Evidence(change=checkout.change)
