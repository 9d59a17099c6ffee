"""Reports on one shard of a check, which has the whole suite and every Nth mutant, and joins shards into one."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import chain, zip_longest
from pathlib import Path

from pydantic import ValidationError

from tracegate_contracts.change import Change
from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import Evidence, Gap, HarnessEdit, Mutant, Suite, Symbol, without_repeats
from tracegate_contracts.policy import INVARIANTS
from tracegate_contracts.report import Report
from tracegate_contracts.shard import Shard
from tracegate_envelope.check.report import build_report, supplied
from tracegate_envelope.invariants import judge
from tracegate_envelope.review.review_count import ONE_SHARD, SHARDS_INCOMPLETE
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.options import Options

REMEDY = "Run every shard on the same commit, base, policy and tracegate, and give `merge` all their JSON reports."
# By where it came from: a shard's report, or why there is none.
Parts = Mapping[str, Report | str]


def shard_report(evidence: Evidence, checkout: Checkout, options: Options, policy_file: Path | None) -> Report:
    """Report on one shard, with its evidence for `merge`. It decides nothing, so it is not recorded."""
    assert options.shard
    index, count = options.shard
    symbols = evidence.symbols and tuple(symbol.model_copy(update={"mutated": False}) for symbol in evidence.symbols)
    shown = evidence.adding(_alone(index, count), symbols=symbols)
    # A share of kills can be judged only on all of a symbol's mutants.
    judged = shown if checkout.policy.discrimination.min == 100 else shown.adding(mutants=())
    shard = Shard(
        index=index,
        count=count,
        evidence=evidence,
        tip=checkout.tip.commit,
        policy_file=str(policy_file) if policy_file else None,
        gate_version=version("tracegate"),
    )
    report = build_report(shown, judge(judged, checkout.policy), checkout.policy, supplied(policy_file, options))
    return report.model_copy(update={"shard": shard})


def _alone(index: int, count: int) -> Gap:
    return Gap(
        invariants=("discrimination",),
        code=ONE_SHARD,
        reason=f"This is shard {index} of {count}, and a shard alone allows nothing.",
        evidence=f"It was run with --shard {index}/{count}.",
        remedy="Give the JSON reports of all the shards to `tracegate merge`.",
    )


def join_files(checkout: Checkout, reports: Sequence[Path]) -> Evidence:
    """Join the shards whose JSON reports these are."""
    # The reports themselves may have been put in the work tree.
    own = {os.path.relpath(file.resolve(), checkout.repository.root) for file in reports}
    files = tuple(file for file in checkout.change.files if file.before or file.path not in own)
    parts = {str(file): read_shard(file) for file in reports}
    return join(checkout.change.model_copy(update={"files": files}), checkout.policy.version, parts)


def read_shard(file: Path) -> Report | str:
    """Read a shard's report, or say why the file is none."""
    try:
        report = Report.model_validate(json.loads(file.read_bytes()))
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    except (ValidationError, ValueError, RecursionError):
        return "is not a whole JSON report of tracegate"
    return report if report.shard else "was not made with --shard"


def join(change: Change, policy_version: str, parts: Parts) -> Evidence:
    """Join shards' evidence. A part of another check is ignored, even its FAILs, and prevents a PASS."""
    shards, complaints = _sifted(parts, change, policy_version)
    if not shards:
        return Evidence(change=change, gaps=(_incomplete(complaints, INVARIANTS),))
    complaints += _holes(shards)
    alike = [shard.evidence for shard in shards if shard.count == shards[0].count]
    evidence = _combined(alike, whole=not complaints)
    return evidence.adding(_incomplete(complaints, ("discrimination",))) if complaints else evidence


def _sifted(parts: Parts, change: Change, policy_version: str) -> tuple[list[Shard], list[str]]:
    """Return the shards of this check in order, and a complaint for each part that is none."""
    shards, complaints = [], []
    for name, part in parts.items():
        if fault := _fault(part, change, policy_version):
            complaints.append(f"{name} {fault}.")
        elif isinstance(part, Report) and part.shard:
            shards.append(part.shard)
    return sorted(shards, key=lambda shard: (shard.count, shard.index)), complaints


def _fault(part: Report | str, change: Change, policy_version: str) -> str | None:
    if isinstance(part, str):
        return part
    assert part.shard
    judged = part.shard.evidence.change
    if (judged.digest, judged.base) != (change.digest, change.base):
        differing = sorted({file.path for file in {*judged.files} ^ {*change.files}})
        return f"is of another change than the one here ({', '.join(differing[:5]) or 'its base differs'})"
    if part.policy_version != policy_version:
        return "was made under another policy"
    if part.shard.gate_version != version("tracegate"):
        return f"was made by tracegate {part.shard.gate_version}"
    return None


def _holes(shards: Sequence[Shard]) -> Iterator[str]:
    count = shards[0].count
    indexes = [shard.index for shard in shards]
    mutants = [mutant.id for shard in shards for mutant in shard.evidence.mutants]
    if shards[-1].count != count:
        yield f"Some are shards of {count}, and some of {shards[-1].count}."
    elif missing := sorted(set(range(1, count + 1)) - set(indexes)):
        yield f"There is no shard {', '.join(map(str, missing[:20]))} of {count}."
    elif len(indexes) > count or len(set(mutants)) < len(mutants):
        yield "Some mutants are in more than one of the reports."


def _incomplete(complaints: Sequence[str], invariants: tuple[str, ...]) -> Gap:
    error = UnmeasurableError(
        SHARDS_INCOMPLETE, "The shards do not make one whole check.", "\n".join(complaints), REMEDY
    )
    return Gap.of(error, invariants)


def _combined(parts: Sequence[Evidence], whole: bool) -> Evidence:
    """Combine the evidence. Each shard has run the suite, and where they differ on it the worst result counts."""
    suites = [part.suite for part in parts if part.suite]
    return parts[0].model_copy(
        update={
            "symbols": _symbols(parts, whole),
            "suite": max(suites, key=_severity, default=None),
            "mutants": _mutants(parts),
            "harness_edits": _harness_edits(parts),
            "gaps": tuple({(gap.invariants, gap.code, gap.path): gap for part in parts for gap in part.gaps}.values()),
        }
    )


def _severity(suite: Suite) -> tuple[int, int]:
    failures = suite.failures
    return sum(test.is_the_authors for test in failures), sum(not test.is_unrelated_chance for test in failures)


def _symbols(parts: Sequence[Evidence], whole: bool) -> tuple[Symbol, ...] | None:
    if parts[0].symbols is None:
        return None
    versions = defaultdict(list)
    for part in parts:
        for symbol in part.symbols or ():
            versions[symbol.id].append(symbol)
    groups = (versions[symbol.id] for symbol in parts[0].symbols)
    return tuple(_worst(group, whole and len(group) == len(parts)) for group in groups)


def _worst(versions: Sequence[Symbol], whole: bool) -> Symbol:
    coverage = min((each.coverage for each in versions if each.coverage), key=lambda each: each.share, default=None)
    mutated = whole and all(each.mutated for each in versions)
    return versions[0].model_copy(update={"coverage": coverage, "mutated": mutated})


def _mutants(parts: Sequence[Evidence]) -> tuple[Mutant, ...]:
    """Put the mutants back in the order that they had before they were dealt out."""
    dealt = chain.from_iterable(zip_longest(*(part.mutants for part in parts)))
    return without_repeats(list({mutant.id: mutant for mutant in dealt if mutant}.values()))


def _harness_edits(parts: Sequence[Evidence]) -> tuple[HarnessEdit, ...] | None:
    if parts[0].harness_edits is None:
        return None
    return tuple(dict.fromkeys(edit for part in parts for edit in part.harness_edits or ()))
