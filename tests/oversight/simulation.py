"""Teams whose gate has a known rate of wrong allows ask `policy promote`. Run it for the manual's table."""

import math
import random
from bisect import bisect_right
from functools import cache

from tracegate_contracts.policy import Policy
from tracegate_envelope.oversight.promotion import weigh

POLICY = Policy(mode="observe")


@cache
def enough(wrong, sequential):
    """How many cases it asks for, with so many wrong ones among them."""
    return wrong + weigh(wrong, wrong, POLICY, sequential).more_cases_needed


def wrong_allows(rate, cases, chance):
    """The numbers of the cases that are wrong, each of which is so independently."""
    numbers = [0]
    while numbers[-1] <= cases:
        numbers.append(numbers[-1] + 1 + int(math.log1p(-chance.random()) / math.log1p(-rate)))
    return numbers[1:]


def promoted(rate, looks, sequential=False, teams=20_000):
    """The share of teams that are told yes, if each asks whenever it has one of `looks` cases."""
    chance, yes = random.Random(1), 0
    for _ in range(teams):
        wrong = wrong_allows(rate, looks[-1], chance)
        # Between two wrong allows the bound only falls, so the last look before each is the best one.
        best = (looks[place - 1] for number in wrong if (place := bisect_right(looks, number - 1)))
        yes += any(n >= enough(bisect_right(wrong, n), sequential) for n in best)
    return yes / teams


if __name__ == "__main__":
    for looks, sequential in [
        *(([n], False) for n in (59, 100, 300)),
        *((range(1, n + 1), sequential) for sequential in (False, True) for n in (300, 1000)),
    ]:
        shares = (f"{promoted(rate, looks, sequential):.1%}" for rate in (0.10, 0.05, 0.02, 0.005))
        print(looks, "--sequential" * sequential, *shares, sep=" | ")
