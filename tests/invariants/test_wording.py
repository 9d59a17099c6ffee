"""Every finding in full. Reviews are bound to the ids, so a new id in findings.txt voids those that were given."""

from pathlib import Path

from golden import golden
from invariants.samples import (
    JUDGE,
    LEGACY,
    change,
    duplicate,
    edit,
    file,
    gap,
    judged,
    mutant,
    reference,
    said,
    symbol,
    work,
)
from tracegate_contracts.evidence import FailedTest, Remark, Suite, ValidatorRun, Witness
from tracegate_envelope.invariants.integrity import REMEDIES

FAILURES = [
    FailedTest(id="test_post.py::test_heavy", path="test_post.py", line=4, message="assert 1 == 3"),
    FailedTest(id="test_post.py::test_flaky", path=None, line=None, message="", passed_again=True),
]
FULL = Remark(code="E1", path="a.js", line=3, reason="It leaks.", evidence="open()", remedy="Close it.")
SURE = f"{JUDGE}min-confidence = 0.9"


def undo(status, name="postage", **fields):
    return mutant(status, name, operator="undo", **fields)


def cases():
    return {
        "nothing measured": judged(
            JUDGE, symbols=None, suite=None, duplicates=None, harness_edits=None, mandate=work(paths=None)
        ),
        "a symbol not measured": judged(symbols=[symbol(coverage=None, mutated=False)]),
        "a gap": judged(gaps=[gap("tests", path="post.py", line=2)]),
        "failed tests": judged(suite=Suite(passed=0, skipped=0, failures=FAILURES)),
        "a test that fails on the base": judged(
            suite=Suite(passed=0, skipped=0, failures=[FAILURES[0].model_copy(update={"fails_on_base": True})])
        ),
        "low coverage": judged(
            symbols=[symbol("new", missing=[11, 12, 13]), symbol("old", missing=[18, 19, 20], base_complexity=1)]
        ),
        "low coverage, legacy": judged(LEGACY, symbols=[symbol(missing=[11, 20])]),
        "high CRAP": judged(
            "coverage.min = 0",
            symbols=[
                symbol("untested", missing=range(11, 18), complexity=5),
                symbol("grown", complexity=10, base_complexity=9),
                symbol("old", complexity=10, base_complexity=10),
            ],
        ),
        "a duplicate": judged(duplicates=[duplicate()]),
        "broken references": judged(broken_references=[reference(2), reference(3, 5, 8), reference(9, waived=True)]),
        "mutants": judged(
            mutants=[
                mutant("uncovered"),
                mutant("survived"),
                mutant("survived", ran_by=["test_a", "test_b"], ran_by_count=2),
                mutant("survived", ran_by=["test_a", "test_b"], ran_by_count=5),
                mutant("undetermined"),
                mutant("undetermined", note="Its control failed."),
            ]
        ),
        "a use that no longer fits": judged(broken_references=[reference(2, problem="Missing argument `zone`")]),
        "a broken reference outside Python": judged(
            broken_references=[reference(2).model_copy(update={"path": "pyproject.toml"})]
        ),
        "undos": judged(
            mutants=[
                undo("killed"),
                undo("survived", witness=Witness(call="postage(20)", original="1", mutant="3")),
                undo("survived", "<module>", ran_by=["test_a", "test_b"], ran_by_count=2),
                undo("survived", "<file>", ran_by=["test_a", "test_b"], ran_by_count=5),
                undo("uncovered"),
                undo("undetermined"),
                undo("undetermined", note="Its control failed."),
            ]
        ),
        "a result that no test checks": judged(symbols=[symbol(only_run_by=["test_a", "test_b"])]),
        "code for another platform": judged(
            mutants=[mutant("survived", other_platform=True, line=line) for line in (12, 11, 12)]
        ),
        "untested code in a migration": judged(symbols=[symbol(missing=range(11, 21), in_migration=True)]),
        "harness edits in detail": judged(
            harness_edits=[
                edit("assertion-changed", path="test_post.py", line=4, before="a\nb", after="c", note="A note."),
                edit("test-removed", before="a"),
                edit("of-a-later-version"),
            ]
        ),
        "each harness edit": judged(harness_edits=list(map(edit, REMEDIES))),
        "a lapsed mandate": judged(mandate=work(lapse=("expired", "It ran out at noon."))),
        "a broken mandate": judged(
            mandate=work(
                paths=["pay.py", "post.py"],
                links=[("post.py", "pay.py")],
                max_files=1,
                lines=30,
                max_lines=20,
                lacking=[("a.md", "missing"), ("b.md", "empty"), ("c.md", "untouched")],
            )
        ),
        "a red zone": judged('zones.red = ["*.py", "pay/"]', change=change(file("post.py"), file("pay/a.md"))),
        "a red zone with a quorum": judged('zones = { red = ["*.py"], quorum = 2 }'),
        "a validator in trouble": judged(
            JUDGE, validators=[ValidatorRun(name="judge", trouble=gap(code="validator-lost"))]
        ),
        "a validator that refuses": judged(JUDGE, validators=[said("FAIL", None, FULL, Remark(code="E2"))]),
        "a validator that refuses without a word": judged(JUDGE, validators=[said("FAIL")]),
        "a validator that cannot decide": judged(JUDGE, validators=[said("UNDETERMINED")]),
        "a validator that is unsure": judged(SURE, validators=[said("FAIL", 0.5, Remark(), FULL)]),
        "a validator that must be certain": judged(f"{JUDGE}min-confidence = 1", validators=[said("PASS", 0)]),
        "a validator that states no confidence": judged(SURE, validators=[said("PASS")]),
    }


def shown(finding):
    head = finding.model_dump(exclude={"reason", "evidence", "remedy"}, exclude_defaults=True)
    words = (f"{part}: {getattr(finding, part)}" for part in ("reason", "evidence", "remedy"))
    return "\n".join([" ".join(map(str, head.values())), *words]).replace("\n", "\n  ") + "\n"


def test_every_finding_reads_as_it_should():
    text = "\n".join(f"# {name}\n{''.join(map(shown, judgment.findings))}" for name, judgment in cases().items())
    assert text == golden(Path(__file__).with_name("findings.txt"), text)
