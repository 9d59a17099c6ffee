"""A mutant changes nothing that was there before, and reaches no server that the suite does not."""

import socket
import sqlite3
import sys
from contextlib import closing

import pytest

FEE = {"post/fee.py": "def fee(grams):\n    return grams\n"}
IMPORTS = "import ctypes, os, pathlib, shutil, socket, sqlite3, subprocess, sys\nfrom post.fee import fee\n"
HARMS = {
    "python": "shutil.rmtree('notes'); os.remove('../outside')",
    "a program": "os.system('rm -r notes ../outside; git add -A; git commit -qm taken')",
    "native code": "ctypes.CDLL(None).unlink(b'notes/a.md')",
    "a child": "subprocess.run([sys.executable, '-c', 'open(\"notes/a.md\", \"w\")'])",
}
# Runs a command under a filter that holds no call, but takes up the one place for a supervisor.
OUTER_SUPERVISOR = """
import contextlib, os, subprocess, sys
from tracegate_validation.probe.sandbox import machines, seccomp
name = os.uname().machine
machines.MACHINES[name] = machines.MACHINES[name]._replace(connect=9999, bind=9999)
with contextlib.suppress(OSError):
    listener = seccomp.supervise()
subprocess.run(sys.argv[1:])
"""


def when_mutated(project, action, at_import="", always="pass"):
    """Every mutant does `action`, and no test checks anything."""
    test = f"def test_it():\n    {always}\n    if fee(1) != 1:\n        {action}\n"
    return project.write(FEE, {"tests/test_fee.py": f"{IMPORTS}{at_import}\n{test}"})


def statuses(report):
    return {mutant.status for mutant in report.mutants}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_the_users_files_and_refs_outlive_every_mutant(project, level, harm):
    project.commit({".gitignore": "notes/\n__pycache__/\n"}).write(
        {"notes/a.md": "An hour of work.", "../outside": "x"}
    )
    state = "cat notes/a.md ../outside; git for-each-ref; git status --porcelain"
    before = when_mutated(project, harm).shell(state)
    report = project.check()
    assert (project.shell(state), report.isolation) == (before, level)
    assert statuses(report) in ({"survived"}, {"undetermined"})


def test_in_a_private_view_a_mutant_acts_as_in_a_fresh_run(project, level):
    project.write({"notes.md": "An hour of work."})
    report = when_mutated(project, "os.remove('notes.md'); assert os.path.exists('notes.md')").check()
    assert statuses(report) == {"killed" if level == "private" else "undetermined"}
    assert level == "private" or f"The isolation here is `{level}`" in report.findings[0].evidence


@pytest.mark.parametrize("at_import", [False, True], ids=["opened in the test", "opened at import"])
def test_a_database_keeps_its_rows(project, level, at_import):
    project.commit({".gitignore": "dev.db*\n__pycache__/\n"})
    with closing(sqlite3.connect(project.root / "dev.db", isolation_level=None)) as database:
        database.execute("create table orders as select 1")
        connect = "DB = sqlite3.connect('dev.db', isolation_level=None)"
        report = when_mutated(
            project,
            "DB.execute('delete from orders'); assert DB.execute('select * from orders').fetchall()",
            *((connect, "pass") if at_import else ("", connect)),
        ).check()
        assert database.execute("select * from orders").fetchall() == [(1,)]
    assert statuses(report) == {"killed"}


def test_what_the_suite_and_its_mutants_create_does_not_stay(project, level):
    always = (
        "os.makedirs('out', exist_ok=True); pathlib.Path(f'out/{fee(1)}').write_text('x'); open('log', 'w').close()"
    )
    before = when_mutated(project, "assert False", always=always).files()
    assert project.check().verdict == "PASS"
    assert (project.files(), (project.root / "out").exists()) == (before, False)


@pytest.mark.parametrize("client", ["python", "a program"])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX], ids=["a port", "a socket file"])
def test_a_mutant_reaches_no_server_that_the_suite_does_not(project, level, client, family, tmp_path_factory):
    with socket.socket(family) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(tmp_path_factory.mktemp("s") / "s"))
        server.listen()
        connect = f"socket.socket({int(family)}).connect({server.getsockname()!r})"
        command = f"['env', '-i', sys.executable, '-Ic', {'import socket; ' + connect!r}]"
        report = when_mutated(project, connect if client == "python" else f"subprocess.check_call({command})").check()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert statuses(report) == {"undetermined"}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has calls supervised.")
@pytest.mark.parametrize("level", ["private", "confined"], indirect=True)
def test_inside_another_supervisor_a_mutants_program_reaches_no_new_server(project, level, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as used, socket.create_server(("127.0.0.1", 0)) as other:
        connects = [f"socket.create_connection({each.getsockname()!r}).close()" for each in (used, other)]
        command = f"['env', '-i', sys.executable, '-Ic', {'import socket; ' + connects[1]!r}]"
        when_mutated(project, f"subprocess.check_call({command})", always=connects[0])
        (script := tmp_path / "outer.py").write_text(OUTER_SUPERVISOR)
        printed = project.shell(f"{sys.executable} {script} {sys.executable} -P -m tracegate check --base main")
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert (printed.split()[0], "cannot see what other programs connect to" in printed) == ("UNDETERMINED", True)


def test_an_unknown_level_is_a_usage_error(project):
    done = project.write(FEE).run("check", env={"TRACEGATE_ISOLATION": "total"})
    assert (done.returncode, "must be private, confined or none" in done.stderr) == (2, True)


def test_doctor_names_the_level(project, level):
    assert f"{level}: " in project.ask("doctor", "--base", "main").out


def test_a_suite_that_cannot_pass_in_a_view_is_checked_without_one(project):
    always = f"assert os.stat('.').st_dev == {project.root.stat().st_dev}"
    report = when_mutated(project, "assert False", always=always).check()
    assert (report.verdict, report.isolation != "private") == ("PASS", True)
