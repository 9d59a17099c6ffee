"""The gate on real commits, each with its own tests, under `legacy`, beside plain pytest.

    python benchmarks/history.py FOLDER [PROJECT or PROJECT:COMMIT]...

history.toml names the projects. From each, the selection takes the newest commits of the first-parent line, up to
`until`, that change from 1 to 150 lines of the tested product code, in more than comments, docstrings and the version
number. history.csv lists them with labels, which a model made from the diffs without running the gate: `fix`,
`keeps` (behaviour) or `other`. A fix that came with tests is checked a second time with the tests as they were before.

FOLDER gets the clones and their environments. Each result is stored, so a stopped run goes on where it left off.
"""

import argparse
import json
import shlex
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from history_figures import Result, blocking_survivors, figures, read_worth, write_survivors
from history_projects import HERE, Commit, Project, labelled_commits, projects, stretches
from oracle import Oracle, sample
from running import kept, timed, timed_check

WITNESS_TEST = "test_offered_witness.py"


@dataclass(frozen=True)
class Replay:
    """The measurements of one commit. Each method leaves the clone at that commit."""

    commit: Commit
    gate: list[str]
    limit: float

    @property
    def project(self) -> Project:
        return self.commit.project

    def plain(self) -> dict:
        self.project.check_out(self.commit.id)
        return self._timed(self.project.pytest)

    def check(self, without_tests: bool = False) -> dict:
        """Time a cold check. Its `report` is None if it wrote none in time."""
        self.project.check_out(self.commit.id, without_tests)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "report.json")
            options = [
                "--base",
                f"HEAD~{self.commit.span}",
                "--policy",
                self.project.policy,
                "--output",
                f"json:{file}",
            ]
            result = timed_check(
                [*self.gate, "check", *options], self.project.root, self.project.environment, self.limit
            )
            return result | {"report": json.loads(file.read_text()) if file.exists() else None}

    def explained(self, report: dict) -> dict[str, dict | None]:
        """Return the witness that `explain` gives for each blocking survivor to which the check gave no test."""
        lacking = [mutant["id"] for mutant in blocking_survivors(report) if not (mutant["witness"] or {}).get("test")]
        if lacking and not self.project.was_just_checked(self.commit.id):
            self.check()
        answers = {name: self._timed([*self.gate, "explain", name, "--format", "json"]) for name in lacking}
        if failed := next((answer for answer in answers.values() if answer["status"]), None):
            raise SystemExit(f"`explain` failed in {self.commit.name}:\n{failed['printed']}")
        return {name: json.loads(answer["printed"])["witness"] for name, answer in answers.items()}

    def judged_again(self, report: dict, size: int) -> dict[str, bool]:
        """Tell, for a sample of the mutants, whether a fresh run of the suite detects each."""
        self.project.check_out(self.commit.id)
        return {mutant["id"]: self._oracle.detects(mutant) for mutant in sample(report["mutants"], size)}

    def tried_tests(self, result: Result) -> dict[str, bool]:
        """Tell, for each offered test, whether it passes on the real code and fails on its mutant."""
        self.project.check_out(self.commit.id)
        offered = ((mutant, result.witness_of(mutant).get("test")) for mutant in result.mutants)
        return {mutant["id"]: self._tells_apart(test, mutant["patch"]) for mutant, test in offered if test}

    def _tells_apart(self, test: str, patch: str) -> bool:
        file = self.project.root / WITNESS_TEST
        options = [word for word in self.project.args if word.startswith("-")]
        alone = replace(self._oracle, pytest=[*replace(self.project, args=options).pytest, WITNESS_TEST])
        file.write_text(test)
        try:
            passes = alone.passes()
            with alone.applied(patch):
                return passes and not alone.passes()
        finally:
            file.unlink()

    @property
    def _oracle(self) -> Oracle:
        return Oracle(self.project.root, self.project.pytest, self.project.environment, self.limit / 2)

    def _timed(self, command: list[object]) -> dict:
        return timed(command, self.project.root, self.project.environment, self.limit)


def measure(replay: Replay, options: argparse.Namespace) -> Result:
    commit = replay.commit
    home = options.results / commit.project.name / commit.key
    result = Result(commit, kept(home / "pytest.json", replay.plain), kept(home / "check.json", replay.check))
    if result.report and options.explain:
        result.explained = kept(home / "explain.json", replay.explained, result.report)
    if commit.label == "fix" and commit.project.changes_tests(commit.id) and not options.only_as_committed:
        result.without_tests = kept(home / "without-tests.json", replay.check, True)
    if result.report and options.oracle:
        result.oracle = kept(home / f"oracle-{options.oracle}.json", replay.judged_again, result.report, options.oracle)
    if result.report and options.witness_tests:
        name = "tests-after-explain.json" if options.explain else "tests.json"
        result.tried_tests = kept(home / name, replay.tried_tests, result)
    return result


def verify_selection(known: dict[str, Project], clones: Path | None) -> int:
    """Print where history.csv differs from what the rule selects."""
    for project in known.values():
        project.prepare(clones)
    selected = {f"{name}:{commit[:10]}" for name, project in known.items() for commit in project.selected()}
    listed = {commit.name for commit in labelled_commits(known)}
    for name in sorted(selected ^ listed):
        print(f"{name} {'has no label' if name in selected else 'is not selected'}")
    print(f"The rule selects {len(selected)} commits, and history.csv lists {len(listed)}.")
    return int(selected != listed)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("folder", type=Path, help="a folder outside this checkout")
    add("names", nargs="*", help="only these projects or commits")
    add("--label", choices=["fix", "keeps", "other"], help="only the commits with this label")
    add("--every", type=int, default=1, metavar="N", help="only every Nth of them")
    add("--gate", type=shlex.split, default=[sys.executable, "-m", "tracegate"], help="the gate's command")
    add("--clones", type=Path, help="clone from CLONES/PROJECT, and not from GitHub")
    add("--results", type=Path, help="where results are stored (default: FOLDER/results)")
    add("--limit", type=float, default=120, metavar="SECONDS", help="stop a check after this long")
    add("--only-as-committed", action="store_true", help="leave out the checks of fixes without their tests")
    add("--explain", action="store_true", help="ask `explain` about each blocking survivor without a test")
    add("--witness-tests", action="store_true", help="run each offered test on the real code and on its mutant")
    add("--oracle", type=int, default=0, metavar="N", help="judge N mutants of each commit again, with plain pytest")
    add("--stretches", action="store_true", help="replay each project's `stretch` as one change, for its survivors")
    add("--worth", type=Path, default=HERE / "survivors.csv", metavar="CSV", help="survivors' labels, yes or no")
    add("--verify-selection", action="store_true", help="only compare history.csv with what the rule selects")
    options = parser.parse_intermixed_args()
    options.results = options.results or options.folder / "results"
    return options


def chosen(commits: list[Commit], options: argparse.Namespace) -> list[Commit]:
    if unknown := set(options.names) - {name for commit in commits for name in (commit.name, commit.project.name)}:
        raise SystemExit(f"history.csv does not list {', '.join(sorted(unknown))}.")
    named = (each for each in commits if not options.names or {each.name, each.project.name} & set(options.names))
    return [commit for commit in named if options.label in (None, commit.label)][:: options.every]


def main() -> int:
    options = parse_options()
    known = projects(options.folder)
    if options.verify_selection:
        return verify_selection(known, options.clones)
    results = []
    for commit in chosen(stretches(known) if options.stretches else labelled_commits(known), options):
        commit.project.prepare(options.clones)
        results.append(measure(Replay(commit, options.gate, options.limit), options))
        print(results[-1].line, flush=True)
    write_survivors(options.results / "survivors.csv", results)
    print("", *figures(results, read_worth(options.worth)), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
