import tomllib

import pytest

from tracegate_contracts.errors import UsageError
from tracegate_contracts.model import digest
from tracegate_contracts.policy import PRESET_EXCLUDES, Policy, dotted
from tracegate_contracts.policy_errors import validate_policy

JUDGE = '[[validators]]\nname = "judge"\ncommand = ["./judge"]\n'


def policy(text):
    return validate_policy(tomllib.loads(text), "tracegate.toml")


def faults(text):
    with pytest.raises(UsageError) as caught:
        policy(text)
    head, *listed = str(caught.value).split("\n  ")
    assert head == "The policy in tracegate.toml is invalid:"
    return listed


def test_the_defaults_are_the_documented_ones():
    assert policy("").model_dump(mode="json") == tomllib.loads("""
        format = 1
        preset = "strict"
        mode = "auto"
        exclude = []
        hard = []
        tests = { args = [], timeout = "30m" }
        coverage.min = 80
        crap.limit = 10
        duplication.limit = 0.8
        discrimination = { min = 100, block-advisory = false }
        mandates = { required = false, attempts = 5, expires = "8h" }
        review.capacity = 20
        review.hours-per-week = 5
        review.deadline = "72h"
        review.expires = "7d"
        review.independent = false
        review.approvers = []
        zones = { red = [], yellow = [], quorum = 1, window = "24h", notify = [] }
        promotion = { wrong-allows = 0.05, margin = 0.02 }
        reviewers = {}
        validators = []
    """)
    assert PRESET_EXCLUDES == ("/setup.py", "/noxfile.py", "/docs/", "/examples/", "/benchmarks/")


def test_only_the_legacy_preset_is_legacy():
    assert (policy('preset = "legacy"').legacy, policy("").legacy) == (True, False)


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("coverage.min", "0", 0),
        ("coverage.min", "1.5", 1.5),
        ("coverage.min", "100", 100),
        ("coverage.min", '"90"', 90),
        ("coverage.min", '"90%"', 90),
        ("coverage.min", '" 90 % "', 90),
        ("coverage.min", '"0%"', 0),
        # Written back with its mark, or it could not be read again.
        ("coverage.min", '"1%"', "1%"),
        ("coverage.min", '"0.5%"', "0.5%"),
        ("duplication.limit", "1", 1),
        ("duplication.limit", "0.9", 0.9),
        ("duplication.limit", '"70.7%"', 0.707),
        ("promotion.margin", "0", 0),
        ("crap.limit", "0.5", 0.5),
        ("crap.limit", '"30"', 30),
        ("mandates.attempts", "1", 1),
        ("mandates.attempts", "3.0", 3),
        ("tests.timeout", '"0.5s"', "0.5s"),
        ("tests.timeout", '"60m"', "1h"),
        ("review.hours-per-week", "2", 2),
    ],
)
def test_a_value_is_read_as_it_was_meant_and_survives_being_stored(key, written, value):
    read = policy(f"{key} = {written}")
    assert read.values()[key] == value
    assert Policy.model_validate(read.model_dump(mode="json")) == read


@pytest.mark.parametrize(
    ("key", "written", "fault"),
    [
        ("coverage.min", "0.8", '0.8 could be a share or a percentage; write 80 for 80%, or "0.8%"'),
        ("coverage.min", "1", '1 could be a share or a percentage; write 100 for 100%, or "1%"'),
        ("coverage.min", "100.5", "it should be less than or equal to 100, but is 100.5"),
        ("coverage.min", "-1", "it should be greater than or equal to 0, but is -1"),
        ("coverage.min", '"80,5"', "'80,5' is not a number; write digits with a decimal point, as in 12.5"),
        ("coverage.min", "true", "True is not a number; write digits with a decimal point, as in 12.5"),
        ("duplication.limit", "80", '80 is more than 1; this is a share, so write 0.8 or "80%"'),
        ("duplication.limit", "1.5", '1.5 is more than 1; this is a share, so write 0.015 or "1.5%"'),
        ("duplication.limit", '"101%"', "it should be less than or equal to 1, but is 1.01"),
        ("duplication.limit", "0", "it should be greater than 0, but is 0"),
        ("promotion.margin", "-0.1", "it should be greater than or equal to 0, but is -0.1"),
        ("crap.limit", "0", "it should be greater than 0, but is 0"),
        ("crap.limit", "inf", "inf is not a finite number"),
        ("zones.quorum", "0", "it should be greater than or equal to 1, but is 0"),
        ("zones.quorum", "true", "True is not a number; write digits with a decimal point, as in 12.5"),
        ("tests.timeout", "30", '30 is not a duration; write a number and a unit (s, m, h or d), as in "30m"'),
        ("tests.timeout", '"0s"', "it should be greater than 0, but is 0"),
        ("preset", '"lax"', "it should be 'strict' or 'legacy', but is 'lax'"),
        ("exclude", '"build/"', 'it must be a list, as in ["a", "b"], but is \'build/\''),
        ("exclude", "[1]", "it must be text in quotes, but is 1"),
        ("coverage", "80", "it must be a table of keys, but is 80"),
        ("format", "2", "this tracegate reads format 1, not 2; upgrade it"),
        ("hard", '["tests", "Covrage"]', "there is no invariant 'Covrage'; the nearest is coverage"),
        *(
            (key, '["a", "!"]', "'!' is no gitignore pattern; write it as in a .gitignore file")
            for key in ("exclude", "zones.red", "zones.yellow")
        ),
    ],
)
def test_a_wrong_value_is_named_with_its_cure(key, written, fault):
    assert faults(f"{key} = {written}") == [f"{key}: {fault}"]


@pytest.mark.parametrize(
    ("key", "nearest"),
    [
        ("coverage.minimum", "coverage.min"),
        ("review.hours_per_week", "review.hours-per-week"),
        ("zone", "zones"),
        ("MODE", "mode"),
        ("x", "exclude"),
    ],
)
def test_an_unknown_key_is_told_the_nearest_known_one(key, nearest):
    assert faults(f"{key} = 1") == [f"{key}: unknown key; the nearest known one is {nearest}"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (JUDGE + "path = []", "path: unknown key; the nearest known one is validators.paths"),
        ('[[validators]]\nname = "judge"', "command: it is required; add it"),
        (JUDGE.replace('"judge"', '""'), "name: String should have at least 1 character, but is ''"),
        (
            JUDGE.replace('"./judge"', ""),
            "command: Tuple should have at least 1 item after validation, not 0, but is []",
        ),
        (JUDGE * 2, "name: there is already an invariant 'judge'; choose another name"),
        (JUDGE.replace('"judge"', '"crap"'), "name: there is already an invariant 'crap'; choose another name"),
        (
            JUDGE + 'reads = "exit-status"\nmin-confidence = 0.5',
            "min-confidence: an exit status states no confidence; take the key out of 'judge'",
        ),
        (JUDGE + 'paths = ["!"]', "paths: '!' is no gitignore pattern; write it as in a .gitignore file"),
        (JUDGE + 'own-files = ["!"]', "own-files: '!' is no gitignore pattern; write it as in a .gitignore file"),
    ],
)
def test_a_wrong_validator_is_named_with_its_cure(text, fault):
    assert faults(text) == [f"validators.{fault}"]


@pytest.mark.parametrize("more", ['reads = "exit-status"', "min-confidence = 0.5"])
def test_every_invariant_can_be_hard_a_validator_too(more):
    names = ["tests", "coverage", "crap", "duplication", "discrimination", "integrity", "mandate", "zones", "j"]
    assert policy(f"hard = {names}\n[[validators]]\nname = 'j'\ncommand = ['j']\n{more}").hard == tuple(names)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("mode = 1\ncrap.limit = 0", ["mode", "crap.limit"]),
        (f'exclude = ["!"]\n{JUDGE}paths = ["!"]', ["exclude", "validators.paths"]),
    ],
)
def test_all_faults_are_told_at_once(text, keys):
    assert [fault.partition(":")[0] for fault in faults(text)] == keys


def test_a_policy_that_is_no_table_is_told_so():
    with pytest.raises(UsageError, match=r" tool\.tracegate: it must be a table of keys, but is 'strict'"):
        validate_policy("strict", "pyproject.toml")


@pytest.mark.parametrize(
    ("text", "differing"),
    [
        ("", {}),
        ('# a comment\npreset = "strict"\ncoverage.min = "80%"\ntests.timeout = "1800s"\n[reviewers]', {}),
        ('mode = "off"\nreview = { capacity = 20, deadline = "60m" }', {"mode": "off", "review": {"deadline": "1h"}}),
        (JUDGE + 'timeout = "5m"', {"validators": [{"name": "judge", "command": ["./judge"]}]}),
    ],
)
def test_the_version_is_that_of_the_rules_and_of_what_differs_from_the_defaults(text, differing):
    assert policy(text).version == digest(2, differing)


def test_values_are_listed_under_dotted_keys():
    assert dict(dotted({"a": {"b": {"c": 1}, "d": {}}, "e": [2]})) == {"a.b.c": 1, "a.d": {}, "e": [2]}
    assert policy('zones.red = ["a"]').values()["zones.red"] == ["a"]


def test_an_approver_is_a_login_a_team_or_the_code_owners():
    names = ["@ann", "@shop/pay.ments/on-call", "CODEOWNERS"]
    assert policy(f"review.approvers = {names}").review.approvers == tuple(names)


@pytest.mark.parametrize("name", ["ann", "@", "@ann bob", "@shop/", "@zoë", "codeowners"])
def test_any_other_approver_is_refused(name):
    assert faults(f"review.approvers = [{name!r}]") == [
        f'review.approvers: {name!r} names nobody; write "@login", "@group/team" or "CODEOWNERS"'
    ]
