"""What is read from git and the disk, beside the change's list of files."""

import pytest

from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_validation.change import history
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.local_folder import leave_coverage
from tracegate_validation.change.mandated_work import plan_hash
from tracegate_validation.change.tree_watch import TreeWatch
from tracegate_validation.repo import session_snapshot
from tracegate_validation.repo.approvals import committed_reviews
from tracegate_validation.repo.contents import content_of, hunks, on_disk, untracked_data
from tracegate_validation.repo.git import Repository
from tracegate_validation.repo.trees import CommitTree, WorkTree


def said(action):
    with pytest.raises((UsageError, UnmeasurableError)) as raised:
        action()
    error = raised.value
    return (
        str(error)
        if isinstance(error, UsageError)
        else "\n".join([error.code, error.reason, error.evidence, error.remedy])
    )


def test_what_is_wrong_with_a_repository_is_said(project, screen, home, monkeypatch, expect):
    def change(base, root=project.root, policy=None):
        screen.note(said(lambda: Checkout.open(root, base, policy).change))

    change(None, home)
    change(None, project.root / ".git")
    for base in ("next", "origin/next", "HEAD~9", "a" * 40):
        change(base)
    project.shell("git clone -q --depth 1 file://$PWD ../shallow; git checkout -q --orphan other; git commit -qm a")
    change("main")
    project.shell("git branch -qD main; git init -q ../new; cd ../shallow; git branch -m a; git remote remove origin")
    for name in ("post", "new", "shallow"):
        change(None, project.root.with_name(name))
    for name, content in {"a.toml": b"\n\xff", "b.toml": b"a = 80%", "pyproject.toml": b"", "none.toml": None}.items():
        change("other", policy=project.write({name: content} if content is not None else {}).root / name)
    project.commit({"pyproject.toml": "tool.tracegate.mode = 'off'", "tracegate.toml": ""})
    change("other")
    screen.note(said(lambda: Repository.around(project.root).run("diff", "--quiet", "HEAD~")))
    monkeypatch.setenv("PATH", "")
    change(None)
    expect(str(screen))


@pytest.mark.parametrize(
    "name",
    [
        *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_DIR"),
        *("GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_PREFIX"),
        *("GIT_OBJECT_DIRECTORY", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE"),
    ],
)
def test_git_is_not_given_the_variables_of_a_hook(project, monkeypatch, name):
    monkeypatch.setenv(name, "elsewhere")
    seen = Repository.around(project.root).ask("-c", "alias.env=!env", "env").splitlines()
    assert "elsewhere" not in "".join(seen)
    assert {"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C"} <= set(seen)


def test_a_files_mode_is_a_change_unless_git_keeps_none(project):
    def modes():
        return {
            file.path: (file.before and file.before.mode, file.after.mode) for file in project.checkout().change.files
        }

    project.shell("chmod +x post/stamps.py; touch run; chmod +x run")
    assert modes() == {"post/stamps.py": ("100644", "100755"), "run": (None, "100755")}
    project.shell("git config core.fileMode false")
    assert modes() == {"run": (None, "100644")}


def test_a_virtual_environment_is_no_part_of_the_change_but_what_else_lies_in_it_is(project):
    parts = "bin/python include/a lib/a lib64 share/a etc/a man/a pyvenv.cfg .lock CACHEDIR.TAG"
    leftovers = ["a.egg-info/PKG-INFO", "a.egg-info/top_level.txt", "a.egg-info/not-zip-safe", "a.egg-info/zip-safe"]
    awkward = ['a"b', "a\\b", "a\nb"]
    project.write(dict.fromkeys([*(f"env/{part}" for part in parts.split()), "env/a.py", *leftovers, *awkward], ""))
    project.shell("chmod +x env/bin/python; mkfifo pipe; git worktree add -q inside")
    assert {file.path for file in project.checkout().change.files} == {"env/a.py", *awkward}


def test_content_is_found_wherever_the_blob_is(project):
    project.write({"a.txt": b"a\r\n", "tests/.env": "", "tests/a.py": "", "b.py": ""}).shell(
        "git config core.autocrlf input; ln -s b.py link"
    )
    checkout = project.checkout()
    repository, files = checkout.repository, checkout.change.files
    assert untracked_data(repository, files) == {"a.txt", "tests/.env", "link"}
    assert content_of(repository, "a.txt", files[0].after, {}) == b"a\n"
    assert content_of(repository, "gone", files[0].after, {}) is None
    assert content_of(repository, "gone", files[0].after, {files[0].after.blob: b"a\n"}) == b"a\n"
    assert [on_disk(project.root, "a.txt", size) for size in (2, 3)] == [None, b"a\r\n"]
    assert on_disk(project.root, "link") == b"b.py"


def test_a_diff_says_what_lines_cannot():
    assert hunks(b"a", b"a\n") == ["@@ -1 +1 @@", "-a", "\\ No newline at end of file", "+a"]
    assert hunks(b"a", b"\0\0") == ["Binary content: 1 bytes before, 2 after."]
    assert hunks(b"\0", b"") == ["Binary content: 1 bytes before, 0 after."]


def test_a_plan_is_the_same_under_any_line_ends():
    assert plan_hash(b"a\r\n") == plan_hash("a\n".encode("utf-16")) != plan_hash(b"b\n")
    assert plan_hash(b"caf\xe9\r\n") == plan_hash(b"caf\xe9\n") != plan_hash(b"caf\xe9")


def test_only_the_cases_own_json_files_are_its_reviews(project):
    names = ["abcd-1.json", "abcd-2.txt", "abcd-3.json/a", "other.json"]
    project.commit({f".tracegate/approvals/{name}": "{}" for name in names})
    found = committed_reviews(Repository.around(project.root), ["HEAD"], "abcd")
    assert found == {".tracegate/approvals/abcd-1.json": None}


def test_a_sibling_is_the_root_of_a_work_tree_of_the_same_repository(project, home):
    project.shell("git worktree add -q --detach ../linked; git clone -q . ../clone")
    repository, folder = Repository.around(project.root), project.root.parent
    others = [None, str(home), f"{folder}/clone", f"{folder}/linked/post"]
    assert [history.sibling(repository, root) for root in others] == [None] * 4
    linked = history.sibling(repository, f"{folder}/linked")
    assert history.branch_name(Checkout.open(linked.root)) == "(detached) linked"


def test_the_authors_are_those_of_each_commit_and_whoever_has_uncommitted_work(project):
    project.shell("git checkout -qb work; touch a; git add a")
    project.shell("git commit -q --author 'A <A@a.test>' -m a -m 'Co-authored-by: B <b@a.test>'")
    assert history.authors(project.checkout()) == {"a@a.test", "b@a.test"}
    assert history.authors(project.write({"a": "more"}).checkout()) == {"a@a.test", "b@a.test", "dev@example.org"}


def test_coverage_is_left_where_git_ignores_it_and_reviews_are_not(project):
    leave_coverage(project.write({".tracegate/approvals/a": ""}).checkout(), "{}")
    assert (
        project.shell("git status --porcelain -uall; cat .tracegate/coverage.json") == "?? .tracegate/approvals/a\n{}"
    )
    project.shell("git add -f .tracegate/coverage.json")
    leave_coverage(project.checkout(), "new")
    project.shell("mv .tracegate elsewhere; git reset -q; ln -s elsewhere .tracegate")
    leave_coverage(project.checkout(), "new")
    assert project.shell("cat elsewhere/coverage.json") == "{}"


def test_a_snapshot_is_the_same_commit_each_time_and_leaves_no_trace(project):
    project.write({"a\nb": "odd", "new.py": "", "post/stamps.py": None}).shell("ln -s new.py link")
    repository, status = Repository.around(project.root), project.shell("git status --porcelain")
    files, head = session_snapshot.keep_uncommitted(WorkTree(repository)), repository.commit("HEAD")
    commit = session_snapshot.commit_with(repository, head, files)
    assert CommitTree(repository, commit).entries == WorkTree(repository).entries
    assert project.shell(f"git log -1 --format='%an %ae %at %cn %ct %s' {commit}") == (
        "tracegate tracegate@localhost 946684800 tracegate 946684800 Before the agent\n"
    )
    assert (project.shell("git status --porcelain"), session_snapshot.commit_with(repository, head, {})) == (
        status,
        head,
    )


def test_an_edit_during_a_check_is_noticed_unless_the_tests_made_it(project):
    project.commit({"a.txt": "", "b.txt": "", "c.txt": ""})
    watch = TreeWatch(project.checkout())
    project.write({"a.txt": "by a test"})
    watch.excuse([f"{project.root}/a.txt"], ran_programs=False)
    watch.verify()
    project.write({"b.txt": "by a program"}).shell("touch post/stamps.py")
    watch.excuse([], ran_programs=True)
    project.write({"c.txt": "by a person"})
    assert said(watch.verify).splitlines() == [
        "edited-during-check",
        "c.txt changed while the check ran, so what was measured may not be what is there.",
        "Changed meanwhile: c.txt, post/stamps.py.",
        "Check again, and leave the files alone until it ends.",
    ]
