"""A change's mutants: the candidates before the tests, and the evidence after."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import Mutant, Status, without_repeats
from tracegate_validation.engine.runs import MutantResult
from tracegate_validation.mutation.candidate import Candidate
from tracegate_validation.mutation.patch import excerpt, patch
from tracegate_validation.mutation.sites import least_mutants
from tracegate_validation.source.symbols import ChangedSymbol

MAX_MUTANTS = 20_000
MOST_WITNESSES = 3


class Batch(NamedTuple):
    """The mutants that one check, or one shard, answers for."""

    candidates: Sequence[Candidate]
    # Of the whole change, since `integrity` shows all that a new waiver lifts.
    suppressed: Sequence[Mutant]
    is_known: bool = True
    # The candidates of every shard.
    everything: Sequence[Candidate] = ()

    @classmethod
    def dealt(cls, candidates: Sequence[Candidate], shard: tuple[int, int], hash_name: str) -> Self:
        index, count = shard
        suppressed = [as_evidence(candidate, hash_name) for candidate in candidates if candidate.suppressed]
        return cls(candidates[index - 1 :: count], suppressed, everything=candidates)

    @property
    def to_run(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if not candidate.suppressed]

    def in_order(self, settled: Mapping[str, Mutant]) -> tuple[Mutant, ...]:
        known = {mutant.id: mutant for mutant in self.suppressed} | dict(settled)
        return without_repeats([known[candidate.id] for candidate in self.candidates if candidate.id in known])


NOT_MADE = Batch((), (), is_known=False)


def mutants_of(
    symbols: Sequence[ChangedSymbol], excluded: Mapping[str, frozenset[int]], legacy: bool, shards: int
) -> list[Candidate]:
    if not symbols:
        return []
    # Counting is quick where making them is not.
    _within_limit(sum(least_mutants(symbol, legacy) for symbol in symbols), shards)
    from tracegate_validation.mutation.generate import candidates

    found = candidates(symbols, excluded, legacy)
    _within_limit(len(found), shards)
    return found


def _within_limit(count: int, shards: int) -> None:
    if count > MAX_MUTANTS * shards:
        raise UnmeasurableError(
            "past-limit",
            "The change has too many mutants to run.",
            f"It has at least {count:,}; the limit is {MAX_MUTANTS:,} for each shard.",
            "Split the change, or check it in parts with --shard. "
            "If it is generated code or a table, have `exclude` in the base's policy name it.",
        )


def as_evidence(candidate: Candidate, hash_name: str, fate: MutantResult | None = None) -> Mutant:
    """Without a fate, it is a suppressed one."""
    fate = fate or MutantResult(Status.SUPPRESSED, note=candidate.suppressed)
    return Mutant(
        id=candidate.id,
        symbol=candidate.symbol.id,
        line=candidate.line,
        status=fate.status,
        killed_by=fate.killed_by,
        patch=patch(candidate, hash_name),
        operator=candidate.operator,
        description=candidate.description,
        excerpt=excerpt(candidate),
        on_changed_line=candidate.on_changed_line,
        advisory_class=candidate.advisory_class,
        twins=candidate.twins,
        other_platform=candidate.other_platform,
        note=fate.note,
        ran_by=fate.ran_by[:MOST_WITNESSES],
        ran_by_count=len(fate.ran_by),
    )
