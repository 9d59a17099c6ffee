"""Puts the evidence and its judgment together as the report."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tracegate_contracts.change import Change, Kind
from tracegate_contracts.decision import decide
from tracegate_contracts.evidence import Evidence, Mutant, Suite, Symbol, ValidatorRun
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.report import ChangeSummary, Report, SuiteSummary, SymbolSummary, ValidatorSummary
from tracegate_contracts.verdict import Judgment
from tracegate_envelope.check.ranking import ranked
from tracegate_envelope.invariants.discrimination import is_advisory
from tracegate_validation.options import Options

SUPPLIED = {
    "policy": "Whoever ran the check supplied the policy (--policy {}); the base's was not applied.",
    "coverage": "Whoever ran the check supplied the coverage (--coverage-report {}).",
}


def case_id(change: Change, policy: Policy) -> str:
    return short_id(change.digest, policy.version, length=12)


def supplied(policy_file: Path | None, options: Options) -> dict[str, Path]:
    """Name what came from the caller, and not from the base or the gate's own run."""
    files = {"policy": policy_file, "coverage": options.coverage_report}
    return {name: file for name, file in files.items() if file}


def build_report(
    evidence: Evidence,
    judgment: Judgment,
    policy: Policy,
    files: Mapping[str, Path] | None = None,
    authors: Iterable[str] = (),
) -> Report:
    """Build the report, with the decision that the verdict alone would give."""
    notes = [SUPPLIED[name].format(file) for name, file in (files or {}).items()]
    change = evidence.change
    return Report(
        verdict=judgment.verdict,
        decision=decide(judgment.verdict),
        mode=policy.mode,
        case=case_id(change, policy),
        policy_version=policy.version,
        change=ChangeSummary(
            base=change.base,
            digest=change.digest,
            files=tuple(file.path for file in change.files),
            not_judged=tuple(change.paths(Kind.OUTSIDE)),
            entries=change.files,
            known=change.known,
            folder=evidence.folder,
            authors=tuple(authors),
        ),
        invariants=judgment.invariants,
        tests=_suite(evidence.suite) if evidence.suite else None,
        symbols=tuple(map(_symbol, evidence.symbols or ())),
        findings=ranked(judgment.findings, evidence.mutants),
        mutants=tuple(_marked(mutant, policy) for mutant in evidence.mutants),
        isolation=evidence.isolation,
        not_measured=evidence.not_measured,
        differences=evidence.differences,
        validators=tuple(map(_validator, evidence.validators)),
        notes=(*notes, *_notes(evidence, judgment, policy)),
        supplied=tuple(files or ()),
        evidence=_as_json(evidence),
    )


def _as_json(evidence: Evidence) -> Any:
    # Not pydantic's JSON mode, which refuses a file name that is not UTF-8.
    return json.loads(json.dumps(evidence.model_dump(exclude={"mutants"}, exclude_defaults=True)))


def _marked(mutant: Mutant, policy: Policy) -> Mutant:
    return mutant.model_copy(update={"advisory": True}) if is_advisory(mutant, policy) else mutant


def _suite(suite: Suite) -> SuiteSummary:
    return SuiteSummary(passed=suite.passed, failed=len(suite.failures), skipped=suite.skipped)


def _symbol(symbol: Symbol) -> SymbolSummary:
    return SymbolSummary(
        id=symbol.id,
        line=symbol.line,
        complexity=symbol.complexity,
        coverage=None if symbol.coverage is None else float(symbol.coverage.share),
        crap=None if symbol.crap is None else float(symbol.crap),
    )


def _validator(run: ValidatorRun) -> ValidatorSummary:
    verdict, confidence = (run.answer.verdict, run.answer.confidence) if run.answer else (None, None)
    return ValidatorSummary(name=run.name, verdict=verdict, confidence=confidence)


def _notes(evidence: Evidence, judgment: Judgment, policy: Policy) -> Iterator[str]:
    yield from _notes_on_the_run(evidence)
    if evidence.change.empty:
        yield "The change is empty: the work tree is the same as the base. If the work is committed, pass --base REF."
    if old := sum(finding.old_debt for finding in judgment.findings):
        yield (
            f"{old} of the findings {'is' if old == 1 else 'are'} about old code that this change did not write. "
            'With preset = "legacy" in the base\'s policy, only the changed lines are judged.'
        )
    if policy.mode != "auto":
        yield f'The policy says mode = "{policy.mode}": this result neither blocks nor authorises anything.'


def _notes_on_the_run(evidence: Evidence) -> Iterator[str]:
    if evidence.reused:
        yield "This result was reused from an earlier check of the same code. Pass --no-cache to run the tests again."
    elif evidence.reused_mutants:
        yield f"The suite ran again. Mutant results reused from the last check: {evidence.reused_mutants}."
    for test in evidence.suite.failures if evidence.suite else ():
        if test.is_unrelated_chance:
            yield f"{test.id} is flaky: it failed, and passed when the suite ran again. It runs no changed code."
