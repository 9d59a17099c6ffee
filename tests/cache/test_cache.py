"""A check that is answered from the cache says what a cold one would."""

import os
import random
import sys
import time

import pytest

from tracegate_validation.cache import result_cache
from tracegate_validation.cache.files import trim
from workbench import POSTAGE, STRONG_TESTS, WEAK_TESTS, codes, essence

IMPORTS = "from post.postage import postage\n"
CLAIMS = ["postage(20) == 1", "postage(21) == 3", "postage(1)", "postage(99)", "postage(5) == 7"]
SWITCH = """
    import os, subprocess, sys
    from pathlib import Path

    def test_switch():
        assert {}
"""


def asserting(*claims):
    return IMPORTS + "".join(f"def test_{number}():\n    assert {claim}\n" for number, claim in enumerate(claims))


def test_a_repeat_runs_nothing_and_says_the_same(project, runs):
    first = project.write(POSTAGE, WEAK_TESTS).check()
    coverage = project.root / ".tracegate/coverage.json"
    left = coverage.read_text()
    coverage.unlink()
    again = project.check()
    assert again.model_dump(exclude={"notes", "evidence"}) == first.model_dump(exclude={"notes", "evidence"})
    assert ["reused" in "".join(report.notes) for report in (first, again)] == [False, True]
    assert (runs, coverage.read_text()) == (["cold"], left)


@pytest.mark.parametrize(
    ("claim", "flip"),
    [
        pytest.param("Path('local.cfg').read_text() == 'on'", "printf no > local.cfg", id="an ignored file"),
        pytest.param("Path('../outside').read_text() == 'on'", "printf no > ../outside", id="a file elsewhere"),
        pytest.param("not os.path.exists('stop.cfg')", "touch stop.cfg", id="a file that is only looked for"),
        pytest.param("subprocess.getoutput('cat local.cfg') == 'on'", "printf no > local.cfg", id="read by a program"),
        pytest.param("__import__('library').ON", "echo ON = 0 > ../env/lib/*/site-packages/library.py", id="a package"),
    ],
)
@pytest.mark.usefixtures("no_witnesses")
def test_a_result_lapses_with_what_the_tests_depend_on(project, runs, claim, flip):
    project.with_bare_pytest(sys.executable, "../env").commit({".gitignore": "__pycache__/\n*.cfg\n"})
    project.shell("printf on | tee local.cfg > ../outside; cd ../env/lib/*/site-packages; echo ON = True > library.py")
    project.write({"tests/test_switch.py": SWITCH.format(claim)})
    project.write(POSTAGE, WEAK_TESTS).check()
    assert (codes(project.check(), "tests"), runs) == ([], ["cold"])
    project.shell(flip)
    assert codes(project.check(), "tests") == ["test-failed"]


def test_a_pass_always_rests_on_a_run_of_the_suite(project, runs):
    project.write(POSTAGE, STRONG_TESTS, {"tests/test_switch.py": SWITCH.format("not Path('../flag').exists()")})
    first, again = project.check(), project.check()
    assert (again.verdict, essence(again), runs) == ("PASS", essence(first), ["cold", "warm"])
    assert f"reused from the last check: {len(again.mutants)}." in again.notes[0]
    project.shell("touch ../flag")
    assert codes(project.check(), "tests") == ["test-failed"]


@pytest.mark.usefixtures("no_witnesses")
def test_a_result_lapses_with_a_variable_that_is_read_the_policy_and_time(project, runs, monkeypatch, tmp_path):
    project.write(POSTAGE, WEAK_TESTS, {"tests/test_switch.py": SWITCH.format("os.getenv('POST_REGION', 'x')")}).check()
    monkeypatch.setenv("NEVER_READ", "1")
    project.check()
    assert runs == ["cold"]
    monkeypatch.setenv("POST_REGION", "north")
    project.check()
    (tmp_path / "policy.toml").write_text("coverage.min = 90")
    project.check(policy=tmp_path / "policy.toml")
    monkeypatch.setattr(result_cache, "LIFETIME_SECONDS", 0)
    project.check()
    assert runs == ["cold"] * 4


@pytest.mark.usefixtures("no_witnesses")
def test_in_ci_the_cache_is_read_only_on_request(project, runs, monkeypatch):
    monkeypatch.setenv("CI", "true")
    project.write(POSTAGE, WEAK_TESTS).check(cache=True)
    project.check(cache=True)
    assert runs == ["cold"]
    project.check()
    assert runs == ["cold"] * 2


@pytest.mark.usefixtures("no_witnesses")
def test_a_result_is_kept_though_pytest_searches_the_gates_own_folders(project, runs):
    project.commit({"pytest.ini": "[pytest]\npythonpath = .\nnorecursedirs = docs\n", ".tracegate/approvals/.keep": ""})
    assert essence(project.write(POSTAGE, WEAK_TESTS).check()) == essence(project.check())
    assert runs == ["cold"]


@pytest.mark.usefixtures("no_witnesses")
def test_a_damaged_cache_is_dropped(project, runs):
    first = project.write(POSTAGE, WEAK_TESTS).check()
    for file in (project.root / ".git/tracegate/cache/results").iterdir():
        file.write_bytes(file.read_bytes().replace(b'"survived"', b'"killed"'))
    assert (essence(project.check()), runs) == (essence(first), ["cold", "cold"])


def test_a_failing_suite_is_never_remembered(project, runs):
    project.write({"tests/test_switch.py": SWITCH.format("False")})
    assert [project.check().verdict, project.check().verdict, *runs] == ["FAIL", "FAIL", "cold", "cold"]


def test_the_oldest_files_go_first(tmp_path):
    (folder := tmp_path / "results").mkdir()
    for age in range(5):
        (folder / str(age)).write_bytes(b"ten bytes.")
        os.utime(folder / str(age), (time.time() - age,) * 2)
    trim(folder, most_files=4, most_bytes=1000)
    assert sorted(os.listdir(folder)) == ["0", "1", "2", "3"]
    trim(folder, most_files=4, most_bytes=25)
    assert sorted(os.listdir(folder)) == ["0", "1"]


def test_comments_prose_and_new_tests_keep_the_mutants_results(project, runs):
    project.write(POSTAGE, WEAK_TESTS).check()
    commented = "# By weight.\n" + (project.root / "post/postage.py").read_text()
    warm = project.write({"post/postage.py": commented, "README.md": "Stamps."}).check()
    assert f"reused from the last check: {len(warm.mutants)}." in warm.notes[0]
    assert (project.write(STRONG_TESTS).check().verdict, runs) == ("PASS", ["cold", "warm", "warm"])


@pytest.mark.usefixtures("no_witnesses")
def test_a_kill_lapses_with_its_test(project, runs):
    project.write(POSTAGE, STRONG_TESTS).check()
    assert (project.write(WEAK_TESTS).check().verdict, runs) == ("FAIL", ["cold", "warm"])


@pytest.mark.usefixtures("no_witnesses")
def test_a_warm_check_keeps_the_kills_of_untouched_tests_and_runs_tests_with_new_ids(project, runs):
    timed = "import pytest, time\n@pytest.mark.parametrize('now', [time.time()])\ndef test_now(now):\n    assert now\n"
    project.commit({"tests/test_now.py": timed}).write(POSTAGE, WEAK_TESTS).check()
    more = (project.root / "tests/test_postage.py").read_text() + "def test_more():\n    assert postage(1) == 1\n"
    warm = project.write({"tests/test_postage.py": more}).check()
    assert runs == ["cold", "warm"]
    assert essence(warm) == essence(project.check(cache=False))


@pytest.mark.usefixtures("no_witnesses")
def test_an_edited_test_that_breaks_another_is_found_before_a_pass(project, runs):
    project.write(POSTAGE, WEAK_TESTS).check()
    rewriting = (
        "def test_meddles():\n    import post.stamps, sys\n    post.stamps.stamps.__code__ = (lambda *a: 0).__code__"
    )
    strong = asserting("postage(20) == 1", "postage(21) == 3")
    report = project.write({"tests/test_postage.py": strong + rewriting}).check()
    assert (codes(report, "tests"), runs) == (["test-failed"], ["cold", "warm"])


@pytest.mark.parametrize("path", ["tests/conftest.py", "tests/test_shared.py", "post/more.py"])
@pytest.mark.usefixtures("no_witnesses")
def test_no_result_outlasts_an_edit_to_a_file_that_others_may_use(project, runs, path):
    project.commit({"tests/test_shared.py": "", "tests/test_user.py": "import test_shared"})
    project.write(POSTAGE, WEAK_TESTS).check()
    project.write({path: "LIMIT = 1\n"}).check()
    assert runs == ["cold", "cold"]


def random_edit(chance):
    if chance.random() < 0.6:
        claims = chance.choices(CLAIMS, weights=[3, 3, 3, 3, 1], k=chance.randrange(4))
        return {chance.choice(["tests/test_a.py", "tests/test_z.py"]): asserting(*claims)}
    decorator = chance.choice(["", "@__import__('functools').cache\n"])
    return {"post/postage.py": decorator + "def postage(grams):\n    return 3 if grams > 20 else 1\n"}


def test_warm_equals_cold_after_any_edits(project, runs):
    chance = random.Random(0)
    project.write(POSTAGE, WEAK_TESTS).check()
    for _ in range(4):
        assert essence(project.write(random_edit(chance)).check()) == essence(project.check(cache=False))
    assert "warm" in runs


@pytest.mark.usefixtures("no_witnesses")
def test_a_secret_in_a_tests_name_is_not_kept(project, monkeypatch, tmp_path):
    monkeypatch.setenv("POST_API_TOKEN", "s3cr3t-t0ken-value")
    test = "import os, pytest\n@pytest.mark.parametrize('key', [os.environ['POST_API_TOKEN']])\ndef test_it(key):\n"
    report = project.write(POSTAGE, {"tests/test_it.py": f"{IMPORTS}{test}    assert postage(1) == 1\n"}).check()
    assert "killed" in {mutant.status for mutant in report.mutants}
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()] == []
