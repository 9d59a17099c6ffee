"""Finds one finding or mutant of a work tree's last check, and searches further for its witness."""

from pathlib import Path

from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.evidence import Mutant, Status
from tracegate_contracts.model import Model
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.review.cases import Case
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.options import Options
from tracegate_validation.repo.git import Repository
from tracegate_validation.repo.trees import CommitTree, WorkTree
from tracegate_validation.settings.policy_file import LoadedPolicy

# Other work trees' checks share the ledger, so the last one of this tree may lie this far back.
RECENT = 200
SHORTEST_PREFIX = 4
EDITED = "The work tree has been edited since this check. Run `tracegate check` to see whether this still holds."
STALE = "No search was made: the code around this mutant has been edited since the check. Run `tracegate check` again."


class Explanation(Model):
    """What `tracegate explain` shows: a finding, a mutant, or both.

    A mutant that blocks nothing has no finding, and most findings have no mutant.
    """

    case: str
    finding: Finding | None
    mutant: Mutant | None
    notes: tuple[str, ...] = ()


def explain(path: Path, name: str, options: Options) -> Explanation:
    """Explain the finding or mutant that has this id, or an id that starts so."""
    repository = Repository.around(path)
    case = _last_case(repository)
    report = case.report
    name = _whole_id(report, name)
    finding = next((each for each in report.findings if each.id == name), None)
    mutant = next((each for each in report.mutants if each.id == name), None)
    base = CommitTree(repository, report.change.base)
    policy = LoadedPolicy(case.policy)
    checkout = Checkout(
        repository, report.change.folder, case.base_name, base, policy, WorkTree(repository), base.commit
    )
    notes = [EDITED] if checkout.change.digest != report.change.digest else []
    if mutant and mutant.status is Status.SURVIVED:
        mutant, notes = _with_best_witness(mutant, notes, checkout, options)
    return Explanation(case=report.case, finding=finding, mutant=mutant, notes=tuple(notes))


def _with_best_witness(
    survivor: Mutant, notes: list[str], checkout: Checkout, options: Options
) -> tuple[Mutant, list[str]]:
    if survivor.witness and survivor.witness.test:
        return survivor, notes
    from tracegate_validation.witness.on_request import searched_further

    try:
        searched = searched_further(survivor, checkout, options)
    except UnmeasurableError as error:
        return survivor, [*notes, f"No search was made. {error.reason} {error.remedy}"]
    return (searched, notes) if searched else (survivor, [STALE])


def _last_case(repository: Repository) -> Case:
    with Ledger(repository).reading() as transaction:
        own = [each for each in transaction.recent("checked", limit=RECENT) if each.root == str(repository.root)]
        content = transaction.attachment(own[-1].attachment) if own else None
    if content is None:
        raise UsageError("No check of this work tree is on record. Run `tracegate check` first.")
    return Case.unpack(content)


def _whole_id(report: Report, name: str) -> str:
    ids = {*(finding.id for finding in report.findings), *(mutant.id for mutant in report.mutants)}
    start = name.strip().strip("[]").lower()
    matches = sorted(
        each for each in ids if each == start or (len(start) >= SHORTEST_PREFIX and each.startswith(start))
    )
    if len(matches) > 1:
        raise UsageError(f"{name!r} is the start of several ids: {', '.join(matches[:5])}. Give more of it.")
    if not matches:
        raise UsageError(
            f"The last check, case {report.case}, has no finding or mutant {name[:40]!r}. "
            "`tracegate check` shows each id in square brackets."
        )
    return matches[0]
