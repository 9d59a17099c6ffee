"""Whole reports, judged from made-up evidence, for the tests of everything that shows one."""

import tomllib

from invariants.samples import change, duplicate, edit, file, gap, mutant, reference, symbol
from tracegate_contracts.evidence import BehaviourDifference, Evidence, Suite, UnmeasuredFile, Witness
from tracegate_contracts.policy import Policy
from tracegate_envelope.check.report import build_report
from tracegate_envelope.invariants import judge

SOURCE = (
    "\n" * 9 + "def postage(grams):\n    if grams > 20:\n        return 3\n" + "    grams += 1\n" * 7 + "    return 1\n"
)
RAN = {"ran_by": ("tests/test_post.py::test_postage",), "ran_by_count": 1}


def report_of(policy="", **measured):
    policy = Policy.model_validate(tomllib.loads(policy))
    passing = {"symbols": [symbol()], "suite": Suite(passed=7, skipped=0), "duplicates": (), "harness_edits": ()}
    evidence = Evidence(**{"change": change(file("post.py"))} | passing | measured)
    report = build_report(evidence, judge(evidence, policy), policy)
    # Both would change with every new key of the policy.
    return report.model_copy(update={"case": "ca5eca5eca5e", "policy_version": "0001"})


def altered(number, status="survived", old="20", new="21", line=11, **fields):
    """A mutant of one line of `SOURCE`."""
    before = SOURCE.splitlines()[line - 1]
    after = before.replace(old, new)
    words = {
        "id": f"{number:02}" * 5,
        "line": line,
        "description": f"`{old}` becomes `{new}`",
        "excerpt": f"-{before}\n+{after}\n",
        "patch": f"--- a/post.py\n+++ b/post.py\n@@ -{line},1 +{line},1 @@\n-{before}\n+{after}\n",
    }
    return mutant(status, **words | (RAN if status == "survived" else {}) | fields)


def difference(number=1):
    return BehaviourDifference(
        symbol="post.py::postage", call=f"postage({number})", before="3", after="raises KeyError"
    )


def advisory(number):
    return altered(number, old="3", new="None", line=12, advisory_class="false value")


def everything():
    """A failure with one of each thing that a report can hold."""
    seen = Witness(call="postage(21)", original="3", mutant="1", seen_in="tests/test_post.py::test_postage")
    undo = {
        "operator": "undo",
        "description": "the edit is undone",
        "witness": Witness(call="postage(0)", original="raises ValueError", mutant="1"),
    }
    return report_of(
        change=change(file("post.py"), file("rates.csv", "data"), file("../site.js", "outside")),
        symbols=[symbol("stamp"), symbol(missing=(15, 16, 17), complexity=9, base_complexity=2)],
        mutants=[
            altered(1, witness=seen),
            altered(2, old=">", new=">=", operator="operator"),
            altered(3, old="1", new="2", line=20, on_changed_line=False),
            altered(4, "uncovered", "1", "2", 15),
            altered(5, "uncovered", "1", "2", 16),
            altered(6, "killed", "3", "4", 12, killed_by="tests/test_post.py::test_postage"),
            altered(7, "timeout", "+=", "-=", 13, name="stamp"),
            altered(8, "suppressed", "return 3", "return +3", 12, note="equivalent"),
            altered(9, "undetermined", "1", "0", 14, note="the run was ended from outside"),
            advisory(10),
            altered(11, old="return 3", new="return 2", line=12, **undo),
        ],
        duplicates=[duplicate()],
        broken_references=[reference(4, 9)],
        harness_edits=[edit("test-lost", path="tests/test_post.py", line=3, before="assert postage(1) == 1")],
        gaps=[gap("coverage", "crap", path="label.py")],
        isolation="private",
        not_measured=[UnmeasuredFile(path="rates.csv", reason="No test reads it.")],
        differences=[difference()],
    )
