"""The figures of the history benchmark, worked out from its stored results."""

import csv
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median

from history_projects import Commit
from oracle import DETECTED

# For a commit's name and a survivor's id: whether it is worth a test.
Worth = dict[tuple[str, str], bool]
SURVIVOR_COLUMNS = ("id", "advisory", "operator", "symbol", "line", "description", "excerpt")


@dataclass
class Result:
    """What was measured of one commit. The last three fields are by mutant id."""

    commit: Commit
    pytest: dict
    check: dict
    without_tests: dict | None = None
    explained: dict[str, dict | None] | None = None
    oracle: dict[str, bool] = field(default_factory=dict)
    tried_tests: dict[str, bool] = field(default_factory=dict)

    @property
    def report(self) -> dict | None:
        return self.check["report"]

    @property
    def mutants(self) -> list[dict]:
        return self.report["mutants"] if self.report else []

    @property
    def findings(self) -> list[dict]:
        return self.report["findings"] if self.report else []

    @property
    def runs(self) -> float:
        """The time of the check, less its search for witnesses, in runs of plain pytest."""
        return (self.check["seconds"] - self.check["searching"]) / self.pytest["seconds"]

    def witness_of(self, mutant: dict) -> dict:
        return (self.explained or {}).get(mutant["id"]) or mutant["witness"] or {}

    @property
    def undo_findings(self) -> list[dict]:
        undos = {mutant["id"] for mutant in self.mutants if mutant["operator"] == "undo"}
        return [finding for finding in self.findings if finding["id"] in undos]

    @property
    def line(self) -> str:
        codes = " ".join(sorted({finding["code"] for finding in self.findings}))
        stripped = f"; without its tests {verdict(self.without_tests)}" if self.without_tests else ""
        timing = f"{self.check['seconds']:5.1f} s {self.runs:5.1f} runs"
        return (
            f"{self.commit.name:25} {self.commit.label:5} {timing}  {verdict(self.check)} {codes}".rstrip() + stripped
        )


def verdict(check: dict) -> str:
    return check["report"]["verdict"] if check["report"] else "NO REPORT"


def blocking_survivors(report: dict | None) -> list[dict]:
    """Return the survivors that a finding demands a test for. Undos are counted apart."""
    demanded = {finding["id"] for finding in report["findings"]} if report else set()
    survivors = (mutant for mutant in (report["mutants"] if report else ()) if mutant["status"] == "survived")
    return [mutant for mutant in survivors if mutant["id"] in demanded and mutant["operator"] != "undo"]


def survivors_to_label(result: Result) -> list[dict]:
    return [*blocking_survivors(result.report), *(mutant for mutant in result.mutants if mutant.get("advisory"))]


def write_survivors(file: Path, results: list[Result]) -> None:
    """Write the blocking and the advisory survivors, with an empty column in which to label each."""
    with file.open("w", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["commit", "worth", *SURVIVOR_COLUMNS])
        for result in results:
            table.writerows(
                [result.commit.name, "", *map(each.get, SURVIVOR_COLUMNS)] for each in survivors_to_label(result)
            )


def read_worth(file: Path) -> Worth:
    with file.open(newline="") as stream:
        return {(row["commit"], row["id"]): row["worth"] == "yes" for row in csv.DictReader(stream) if row["worth"]}


def share(answers: Iterable[object]) -> str:
    counted = [bool(answer) for answer in answers]
    return f"{sum(counted)} of {len(counted)}" + (f" ({sum(counted) / len(counted):.0%})" if counted else "")


def named_share(title: str, results: list[Result], holds: Callable[[Result], object]) -> str:
    """Say for how many commits something holds, and name them."""
    names = " ".join(result.commit.name for result in results if holds(result))
    return f"{title}: {share(map(holds, results))}" + (f"\n    {names}" if names else "")


def figures(results: list[Result], worth: Worth) -> Iterator[str]:
    yield named_share("left out, since plain pytest fails", results, lambda each: each.pytest["status"])
    results = [result for result in results if not result.pytest["status"]]
    yield "verdicts: " + listed(Counter(verdict(result.check) for result in results))
    yield from edit_figures(results)
    yield from review_figures(results)
    yield from worth_figures(results, worth)
    for title, is_application in (("libraries", False), ("applications", True)):
        if group := [result for result in results if result.commit.project.application == is_application]:
            yield from (f"{title}: {line}" for line in (speed_figure(group), *witness_figures(group)))
    if results:
        yield f"all: {speed_figure(results)}"
        yield from stage_figures(results)
    yield from accuracy_figures(results)


def listed(counts: Counter) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"


def edit_figures(results: list[Result]) -> Iterator[str]:
    fixes = [result for result in results if result.without_tests]
    yield "fixes without their tests: " + listed(Counter(verdict(result.without_tests) for result in fixes))
    yield named_share("fixes that pass without their tests", fixes, lambda each: verdict(each.without_tests) == "PASS")
    keeping = [result for result in results if result.commit.label == "keeps" and result.report]
    yield named_share(
        "commits that keep behaviour and get a finding from an undo", keeping, lambda each: each.undo_findings
    )
    yield named_share(
        "commits with an alarm from references", results, lambda each: has(each.findings, invariant="references")
    )


def has(findings: list[dict], **wanted: str) -> bool:
    return any(wanted.items() <= finding.items() for finding in findings)


def review_figures(results: list[Result]) -> Iterator[str]:
    """A FAIL goes back to its author, who may settle its open questions with tests. Those that stay go to a person."""
    yield named_share(
        "commits with an open question from an undo",
        results,
        lambda each: has(each.undo_findings, verdict="UNDETERMINED"),
    )
    yield named_share(
        "commits that an undo sends to a person",
        results,
        lambda each: each.undo_findings and verdict(each.check) == "UNDETERMINED",
    )
    causes = [{each["code"] for each in result.findings if each["verdict"] == "UNDETERMINED"} for result in results]
    yield f"commits with an open question, of any kind: {share(causes)}"
    yield "    " + listed(Counter(code for codes in causes for code in codes))


def worth_figures(results: list[Result], worth: Worth) -> Iterator[str]:
    survivors = [(result, mutant) for result in results for mutant in survivors_to_label(result)]
    yield f"survivors that are advisory: {share(mutant.get('advisory') for _, mutant in survivors)}"
    labelled = [(each, mutant, worth.get((each.commit.name, mutant["id"]))) for each, mutant in survivors]
    labelled = [row for row in labelled if row[2] is not None]
    if not labelled:
        return
    blocking = (label for _, mutant, label in labelled if not mutant.get("advisory"))
    yield f"blocking survivors worth a test: {share(blocking)}"
    worthy = [(result, mutant) for result, mutant, label in labelled if label]
    yield f"advisory, of those worth a test: {share(mutant.get('advisory') for _, mutant in worthy)}"
    yield f"    with no blocking survivor on the same line: {share(is_unasked(*row) for row in worthy)}"
    by_class = defaultdict(list)
    for _, mutant, label in labelled:
        kind = f"advisory, {mutant['advisory_class']}" if mutant.get("advisory") else f"blocking, {mutant['operator']}"
        by_class[kind].append(label)
    yield from (f"    {kind}: {share(labels)}" for kind, labels in sorted(by_class.items()))


def is_unasked(result: Result, mutant: dict) -> bool:
    """Tell whether no finding asks for a test of the survivor's line."""
    return all(
        (each["symbol"], each["line"]) != (mutant["symbol"], mutant["line"])
        for each in blocking_survivors(result.report)
    )


def speed_figure(results: list[Result]) -> str:
    slowest = max(results, key=lambda result: result.runs)
    middle, over = median(result.runs for result in results), share(result.runs > 5 for result in results)
    worst = f"{slowest.runs:.1f} ({slowest.commit.name})"
    return f"a cold check takes a median of {middle:.1f} runs, at worst {worst}; over 5: {over}"


def stage_figures(results: list[Result]) -> Iterator[str]:
    """Say where the time goes. Python's start and the gate's first imports come before the first stage."""
    for title, lower, upper in (("under 2 s", 0, 2), ("2 to 5 s", 2, 5), ("over 5 s", 5, math.inf)):
        if group := [result for result in results if lower <= result.pytest["seconds"] < upper]:
            yield f"    the {len(group)} with a suite of {title}: {median(each.runs for each in group):.1f} runs"
    stages = dict.fromkeys(stage for result in results for stage in result.check["stages"])
    for stage in stages:
        seconds = [result.check["stages"].get(stage, 0) for result in results]
        yield f"    {stage}: a median of {median(seconds):.2f} s, a mean of {mean(seconds):.2f} s"
    if failing := [result.check["searching"] for result in results if verdict(result.check) == "FAIL"]:
        yield f"the search for witnesses in a failing check: a median of {median(failing):.2f} s"


def witness_figures(results: list[Result]) -> Iterator[str]:
    survivors = [(result, mutant) for result in results for mutant in blocking_survivors(result.report)]
    witnesses = [result.witness_of(mutant) for result, mutant in survivors]
    yield f"blocking survivors with a witness from the check: {share(mutant.get('witness') for _, mutant in survivors)}"
    if any(result.explained is not None for result in results):
        yield f"blocking survivors with a witness after explain: {share(witnesses)}"
    yield f"witnesses that come with a test: {share(witness['test'] for witness in witnesses if witness)}"


def accuracy_figures(results: list[Result]) -> Iterator[str]:
    tried = {f"{each.commit.name}:{name}": is_right for each in results for name, is_right in each.tried_tests.items()}
    if tried:
        yield f"offered tests that pass on the real code and fail on their mutant: {share(tried.values())}"
        yield from (f"    WRONG: {name}" for name, is_right in tried.items() if not is_right)
    judged = [(result, mutant) for result in results for mutant in result.mutants if mutant["id"] in result.oracle]
    wrong = [(result, mutant) for result, mutant in judged if result.oracle[mutant["id"]] != DETECTED[mutant["status"]]]
    if judged:
        undos = sum(mutant["operator"] == "undo" for _, mutant in judged)
        yield f"mutants judged again by plain pytest: {len(judged)}, {undos} of them undos; {len(wrong)} disagree"
        yield from (f"    DISAGREES: {each.commit.name}:{mutant['id']} is {mutant['status']}" for each, mutant in wrong)
