"""What the probe's guard notes and refuses, for each thing that Python tells it of. Nothing here is really done."""

import os
import socket
import sys

import pytest

from tracegate_validation.probe import network, notes
from tracegate_validation.probe.guard import Guard, database_file
from tracegate_validation.probe.job import Job, Sandbox

CREATE, NEW_ONLY = os.O_WRONLY | os.O_CREAT, os.O_WRONLY | os.O_CREAT | os.O_EXCL


@pytest.fixture
def job(tmp_path, monkeypatch):
    for name in ("job", "temp", "repo/granted"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")
    for name in ("old", "other"):
        (tmp_path / "repo" / name).touch()
    os.symlink("old", "link")

    def make(level="confined", access="free", **box):
        sandbox = Sandbox(level, access, writable=[f"{tmp_path}/repo/granted"], **box)
        return Job(f"{tmp_path}/job", f"{tmp_path}/temp", f"{tmp_path}/repo", [], {}, sandbox)

    return make


@pytest.fixture
def noted(job, tmp_path, monkeypatch):
    """The notes that these events leave, each with how its call ended if that was not as usual."""
    monkeypatch.setattr("tracegate_validation.probe.guard.os._exit", sys.exit)

    def run(*events, **box):
        guard, ending = Guard(job(**box)), []
        try:
            for name, *args in events:
                (guard.handlers | {"open": guard.on_write, "look": guard.note_connections})[name](*args)
        except (PermissionError, SystemExit) as error:
            ending = [f"{type(error).__name__} {error}"]
        lines = [" ".join(note) for note in notes.Notes(guard.job.folder).fresh()]
        (tmp_path / "job/notes").unlink(missing_ok=True)
        return "; ".join([*lines, *ending]).replace(f"{tmp_path}/repo", ".").replace("\0", "|")

    return run


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (("open", "new", CREATE), "created ./new"),
        (("open", b"link", CREATE), "altered ./old"),
        (("open", "new", os.O_WRONLY), ""),
        (("open", "old", NEW_ONLY), ""),
        (("open", 3, CREATE), ""),
        *((("open", name, CREATE), "") for name in ("../job/a", "../temp/a", "/dev/null", "/proc/a", "/sys/a")),
        *((("open", name, CREATE), "") for name in ("__pycache__/a.pyc.1", ".hypothesis/a")),
        (("open", "__pycache__/a.txt", CREATE), "created ./__pycache__/a.txt"),
        (("os.mkdir", "__pycache__", 0, -1), ""),
        (("os.mkdir", "new/", 0, -1), "created ./new"),
        (("os.mkdir", "granted", 0, -1), ""),
        (("os.symlink", "old", "new", -1), "created ./new"),
        (("os.symlink", "new", "old", -1), ""),
        (("os.link", "old", "new", -1, -1), "altered ./old; created ./new"),
        (("os.link", "old", "other", -1, -1), "altered ./old"),
        (("os.remove", "link", -1), "altered ./link"),
        (("os.remove", "new", None), ""),
        (("os.rmdir", "/", -1), "altered /"),
        (("os.rmdir", "granted/.", -1), "altered ./granted"),
        (("os.rmdir", "granted/..", -1), "altered ."),
        (("os.rename", "old", "new", -1, -1), "altered ./old; created ./new; altered ./new"),
        (("os.rename", "link", "../temp/a", -1, -1), "altered ./link; altered TEMP/a"),
        (("os.rename", "../temp/a", "link", -1, -1), "altered ./link"),
        (("os.truncate", "link", 0), "altered ./old"),
        (("os.chmod", "link", 0, -1), "altered ./old"),
        (("os.chown", "link", 0, 0, -1), "altered ./old"),
        (("os.utime", "link", None, None, -1), "altered ./old"),
        (("sqlite3.connect", "link"), "altered ./old"),
        (("sqlite3.connect", "a"), "created ./a; created ./a-journal; created ./a-wal; created ./a-shm"),
        (("socket.connect", None, ("a.test", 80)), "server a.test:80"),
        (("socket.sendto", None, ("a.test", 53)), "server a.test:53"),
        (("socket.bind", None, ("", 80)), "bound localhost:80"),
        (("subprocess.Popen", "ls", ["ls", b"-l"], "granted", None), "program ls ./granted|ls|-l"),
        (("subprocess.Popen", b"ls", "ls -l", None, None), "program ls .|ls -l"),
        (("subprocess.Popen", "python3", [], None, None), ""),
        (("os.posix_spawn", "ls", ["ls"], None), "program ls .|ls"),
        (("os.exec", "ls", ["ls"], None), "program ls .|ls"),
        (("os.system", b"ls -l"), "program sh .|ls -l"),
        (("os.kill", -1, 9), ""),
    ],
)
def test_the_users_own_code_is_only_noted(noted, tmp_path, event, expected):
    assert noted(event) == expected.replace("TEMP", f"{tmp_path}/temp")


@pytest.mark.parametrize(
    "event",
    [
        ("os.mkdir", "a", 0, "FD"),
        ("os.symlink", "x", "a", "FD"),
        ("os.link", "none", "a", -1, "FD"),
        ("os.link", "b", "../temp/a", "FD", -1),
        ("os.rename", "none", "a", -1, "FD"),
        ("os.rename", "b", "../temp/a", "FD", -1),
        ("os.chmod", "b", 0, "FD"),
        ("os.chown", "b", 0, 0, "FD"),
        ("os.utime", "b", None, None, "FD"),
    ],
)
def test_a_name_may_be_relative_to_an_open_folder(noted, event):
    open("granted/b", "x").close()
    folder = os.open("granted", os.O_RDONLY)
    found = noted([folder if part == "FD" else part for part in event])
    os.close(folder)
    assert found.partition(";")[0] == ("altered ./granted/b" if "b" in event else "created ./granted/a")


def refused(what):
    return f"refused {what}; PermissionError tracegate does not let a mutant {what}"


@pytest.mark.parametrize(
    ("box", "event", "expected"),
    [
        ("private beside", ("open", "old", CREATE), ""),
        ("confined beside", ("open", "new", CREATE), "contends ./new; SystemExit 1"),
        ("confined alone", ("open", "new", CREATE), refused("create ./new")),
        ("confined alone", ("open", "granted/new", CREATE), "created ./granted/new"),
        ("confined alone", ("open", "granted2", CREATE), refused("create ./granted2")),
        ("none alone", ("open", "new", CREATE), "created ./new"),
        ("none alone", ("os.remove", "old", -1), refused("alter or delete ./old")),
        ("none alone", ("os.system", "ls"), refused("run the program sh")),
        ("none free", ("os.system", "ls"), "program sh .|ls"),
        ("confined alone", ("os.system", "ls"), "program sh .|ls"),
        ("confined beside", ("os.system", "ls"), "contends sh; SystemExit 1"),
        ("private beside", ("os.system", "ls"), "program sh .|ls"),
        ("none alone", ("os.kill", -1, 9), refused("signal a process that the tests did not start")),
        ("none alone", ("os.killpg", 1, 9), refused("signal a process that the tests did not start")),
        ("none alone", ("os.kill", -1, 0), ""),
        ("none alone", ("os.kill", 2**30, 9), ""),
        (
            "none alone",
            ("socket.connect", None, ("a.test", 1)),
            refused("connect to a.test:1, which the tests never reach"),
        ),
        ("none beside", ("socket.connect", None, ("a.test", 1)), "contends a.test:1; SystemExit 1"),
        ("none beside", ("socket.bind", None, ("", 1)), "contends localhost:1; SystemExit 1"),
        ("none beside", ("socket.bind", None, ("", 0)), ""),
        ("none beside", ("socket.bind", None, "../temp/a"), ""),
        ("private beside", ("socket.bind", None, ("", 1)), ""),
    ],
)
def test_a_mutant_is_stopped_where_its_sandbox_says(noted, box, event, expected):
    level, access = box.split()
    assert noted(event, level=level, access=access) == expected


def test_what_a_mutant_may_do_because_the_suite_did_or_the_kernel_watches(noted, job):
    connect, run = ("socket.connect", None, ("a.test", 1)), ("os.system", "ls")
    assert noted(connect, access="alone", servers=["a.test:1"]) == "server a.test:1"
    assert noted(run, level="none", access="alone", commands=[f"{os.getcwd()}\0ls"]) == "program sh .|ls"
    assert noted(run, access="alone", is_unwatched=True).startswith("refused run the program sh")
    assert noted(connect, run, ("look",), access="beside", supervised=True) == "program sh .|ls"
    notes.Notes(job().folder).add("created", os.getcwd())
    twice = [("open", "old", CREATE)] * 2
    assert noted(*twice, access="alone") == "created .; altered ./old"


def test_a_native_clients_connection_is_seen_where_the_kernel_reports_none(noted):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        address = f"localhost:{server.getsockname()[1]}"
        assert noted(("look",), listening=[address]) == f"server {address}"


@pytest.mark.parametrize(
    ("caller", "box", "expected"),
    [
        ("repo/a.py", "none alone", "refused"),
        ("repo/a.py", "none free", "noticed"),
        ("repo/a.py", "confined alone", "noticed"),
        ("repo/site-packages/a.py", "none alone", "passed"),
        ("elsewhere.py", "none alone", "passed"),
    ],
)
def test_only_the_projects_own_calls_of_c_count(job, tmp_path, caller, box, expected):
    guard, library = Guard(job(*box.split())), {"__name__": "ctypes.util"}
    exec("def look_up(guard): guard.handlers['ctypes.dlsym'](None, 'unlink')", library)
    try:
        exec(compile("look_up(guard)", f"{tmp_path}/{caller}", "exec"), {"look_up": library["look_up"], "guard": guard})
    except PermissionError as error:
        assert (expected, str(error)) == ("refused", "tracegate does not let a mutant call the C function unlink")
    else:
        assert expected == ("noticed" if guard.calls_native_code else "passed")


def test_which_databases_are_files():
    names = ["", ":memory:", "file:a?mode=memory", "file:a?mode=ro", "file:a?x?y", b"a?b"]
    assert list(map(database_file, names)) == [None, None, None, None, "a", "a?b"]


def test_an_address_has_one_spelling(job):
    local = ["", "localhost", "0.0.0.0", "::", "::1", "127.1.2.3", "::ffff:127.0.0.1"]
    assert {network.address_of((host, 80, 0)) for host in local} == {"localhost:80"}
    assert (network.address_of(b"\0a"), network.address_of("link")) == ("unix:@a", f"unix:{os.getcwd()}/old")


def test_only_other_machines_and_earlier_listeners_are_outside(job, tmp_path, monkeypatch):
    def outside(*addresses):
        return [each for each in addresses if network.on_connect(job(listening=["localhost:1", "unix:@a"]), each)]

    assert outside("localhost:1", "localhost:2", "unix:@a", "unix:@b") == ["localhost:1", "unix:@a"]
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("s")
        paths = [f"unix:{os.getcwd()}/{name}" for name in ("s", "old", "none")]
        assert outside(*paths) == paths[:1]
    monkeypatch.setattr(network, "_is_socket", lambda path: True)
    services = "run/nscd run/systemd/userdb run/systemd/resolve run/systemd/journal var/lib/sss run/postgresql"
    assert outside(f"unix:{tmp_path}/temp/s", *(f"unix:/{name}/s" for name in services.split())) == [
        "unix:/run/postgresql/s"
    ]
