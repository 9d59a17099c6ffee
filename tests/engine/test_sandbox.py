"""What a process can still do once it has entered each sandbox. It tries only files and sockets made here."""

import ast
import platform
import socket
import subprocess
import sys
from textwrap import dedent

import pytest

from tracegate_validation.probe.job import Job, Sandbox
from tracegate_validation.probe.sandbox import macos

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's sandboxes.")

ENTER = """
import os, socket, sys
from pathlib import Path
from tracegate_validation.probe import sandbox
from tracegate_validation.probe.job import load_job

def works(action, *args):
    try:
        action(*args)
    except OSError:
        return False
    return True

def writes(name):
    return works(Path(name).write_text, "new")

def reaches(address):
    return works(socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET).connect, address)

def status(field):
    return next(line.split()[1] for line in open("/proc/self/status") if line.startswith(field))

# In a check of these tests, an outer probe notes what this process runs, which it can only through a file that is open.
if outer := sys.modules.get("_tracegate_probe.notes"):
    kept = open(os.environ["TRACEGATE_JOB"] + "/notes", "ab", 0)
    outer.Notes.add = lambda self, *note: kept.write(self._encode(note).encode() + b"\\n")

job, descriptors = load_job(sys.argv[1]), os.listdir("/proc/self/fd")
sandbox.preload()
{before}
listener = sandbox.enter(job)
print(({question}))
"""
# Become an ordinary user, who has no privileges and so needs a namespace of their own.
AS_A_USER = """
import ctypes, struct
maps = {"setgroups": "deny", "uid_map": f"1000 {os.getuid()} 1", "gid_map": f"1001 {os.getgid()} 1"}
assert ctypes.CDLL(None).unshare(0x10000000) == 0
for name, text in maps.items():
    Path("/proc/self", name).write_text(text)
assert ctypes.CDLL(None).capset(struct.pack("Ii", 0x20080522, 0), bytes(24)) == 0
"""
# As in a container, whose own files cannot hold an overlay's upper layer.
ONLY_TMPFS = """
from tracegate_validation.probe.sandbox import view

def call(name, *args, usual=view.call):
    if args[2:3] == ("overlay",) and os.stat("../job/layers/0").st_dev == os.stat("../job").st_dev:
        raise OSError
    return usual(name, *args)

view.call = call
"""
OFFERED = {
    "private": "unshare --user --map-root-user --mount --net sh -c 'mount -t overlay none -o lowerdir=/usr:/etc /mnt'",
    "confined": f"{sys.executable} -c 'import ctypes, sys; sys.exit(ctypes.CDLL(None).syscall(444, None, 0, 1) < 3)'",
}


@pytest.fixture(scope="session")
def offered():
    return {
        level for level, test in OFFERED.items() if not subprocess.run(test, shell=True, capture_output=True).returncode
    }


@pytest.fixture
def inside(tmp_path_factory, offered):
    """Enter a sandbox in a new process, and return its answer to a question."""
    root = tmp_path_factory.mktemp("s")
    for name in ("job/old", "temp/old", "repo/old", "repo/real/old", "repo/single", "other/old"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("old")
    (root / "repo").chmod(0o751)

    def ask(question, level, access="beside", before="", canary=None, **box):
        if level not in {*offered, "none"}:
            pytest.skip(f"This machine does not offer `{level}`.")
        writable = [f"{root}/repo/{name}" for name in ("real", "single", "missing")]
        sandbox = Sandbox(level, access, overlaid=[f"{root}/repo"], writable=writable, **box)
        Job(f"{root}/job", f"{root}/temp", f"{root}/repo", [], {}, sandbox, canary=canary).save()
        code = ENTER.format(question=question, before=dedent(before))
        done = subprocess.run(
            [sys.executable, "-c", code, root / "job"], cwd=root / "repo", capture_output=True, text=True
        )
        subprocess.run(f"chmod -R u+rwx {root}/job/layers; rm -rf {root}/job/layers", shell=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return ast.literal_eval(done.stdout)

    ask.root = root
    return ask


FILES = ["../job/old", "../temp/old", "real/old", "single", "old", "../other/old"]


@pytest.mark.parametrize(
    ("level", "access", "before", "writable", "changed"),
    [
        ("private", "beside", "", 5, 4),
        ("private", "free", AS_A_USER, 5, 4),
        ("private", "alone", ONLY_TMPFS, 5, 4),
        ("confined", "alone", "", 4, 4),
        ("confined", "free", "", 6, 6),
        ("none", "alone", "", 6, 6),
    ],
    ids=["a view", "a user's view", "a container's view", "confined", "not a mutant", "none"],
)
def test_which_writes_work_and_which_last(inside, level, access, before, writable, changed):
    assert inside(f"[name for name in {FILES} if writes(name)]", level, access, before) == FILES[:writable]
    assert [name for name in FILES if (inside.root / "repo" / name).read_text() == "new"] == FILES[:changed]


def test_confined_code_can_do_anything_in_its_own_folders_and_nothing_in_others(inside):
    actions = """[
        works(os.mkdir, f"{home}/a"), works(os.rename, f"{home}/old", f"{home}/b"), works(os.mkfifo, f"{home}/c"),
        works(os.symlink, "a", f"{home}/d"), works(os.truncate, f"{home}/{last}", 0),
        works(os.remove, f"{home}/{last}"),
    ]"""
    question = f"[{actions} for home, last in (('../temp', 'b'), ('../other', 'old'))], status('NoNewPrivs')"
    assert inside(question, "confined") == ([[True] * 6, [False] * 6], "1")


@pytest.mark.skipif("_tracegate_probe" in sys.modules, reason="An outer Landlock domain would refuse it.")
def test_confined_code_can_move_a_file_between_its_own_folders(inside):
    assert inside("works(os.rename, '../temp/old', 'real/new')", "confined")


@pytest.mark.parametrize("level", ["private", "confined"])
def test_devices_stay_usable_and_no_descriptor_is_left_open(inside, level):
    devices = "[works(os.open, f'/dev/{name}', os.O_WRONLY) for name in ('null', 'zero', 'full')]"
    memory = "works(__import__('tempfile').TemporaryFile, 'wb', -1, None, None, None, None, '/dev/shm')"
    question = f"os.listdir('/proc/self/fd') == descriptors, {devices}, {memory}, works(os.openpty)"
    assert inside(question, level) == (True, [True] * 3, True, True)


@pytest.mark.parametrize(("level", "access"), [("private", "alone"), ("private", "free"), ("confined", "alone")])
def test_a_mutant_cannot_signal_a_process_outside(inside, level, access):
    if tuple(map(int, platform.release().split(".")[:2])) < (6, 12):
        pytest.skip("Landlock scopes signals from Linux 6.12 on.")
    assert inside("works(os.kill, os.getppid(), 0), works(os.kill, os.getpid(), 0)", level, access) == (
        access == "free",
        True,
    )


@pytest.mark.parametrize("access", ["beside", "alone"])
def test_only_a_view_that_runs_beside_others_has_its_own_network(inside, access):
    with socket.create_server(("127.0.0.1", 0)) as server:
        own = "reaches((mine := socket.create_server(('127.0.0.1', 0))).getsockname())"
        assert inside(f"reaches({server.getsockname()}), {own}", "private", access) == (access == "alone", True)


def test_a_view_shows_only_the_socket_files_that_the_suite_uses(inside):
    paths = [f"{inside.root}/{name}" for name in ("repo/used", "other/used", "other/unused", "other/gone")]
    with (
        socket.socket(socket.AF_UNIX) as one,
        socket.socket(socket.AF_UNIX) as two,
        socket.socket(socket.AF_UNIX) as three,
    ):
        for server, path in zip((one, two, three), paths, strict=False):
            server.bind(path)
            server.listen()
        addresses = [f"unix:{path}" for path in paths]
        box = {"listening": [*addresses, "localhost:1"], "servers": addresses[:2]}
        assert inside(f"list(map(reaches, {paths}))", "private", "alone", **box) == [True, True, False, False]


def test_a_view_has_its_own_shared_memory_and_leaves_a_user_as_they_were(inside):
    before = "was = os.stat('/dev/shm').st_dev, os.readlink('/proc/self/ns/ipc')"
    own = "os.stat('/dev/shm').st_dev != was[0], os.readlink('/proc/self/ns/ipc') != was[1], writes('/proc/self/comm')"
    question = f"{own}, os.getuid(), os.getgid(), int(status('CapEff'), 16), os.stat('.').st_mode & 0o777"
    assert inside(question, "private", before=AS_A_USER + before) == (True, True, True, 1000, 1001, 0, 0o751)


@pytest.mark.parametrize(("level", "written"), [("private", "old"), ("confined", "old"), ("none", "written")])
def test_the_canary_is_written_only_where_no_sandbox_holds(inside, level, written):
    assert inside("sandbox.try_canary(job), os.path.exists('../temp/canary')", level, canary="old") == (None, True)
    assert (inside.root / "repo/old").read_text() == written


def test_the_kernel_is_asked_to_hold_connect_and_bind_alone(inside):
    """The filter is run here, since a process under a supervisor, as in a check of these tests, cannot have another."""
    before = """
        import ctypes, struct
        from tracegate_validation.probe.sandbox import seccomp
        calls = []

        def call(name, *args):
            if name == "syscall":
                length, address = struct.unpack("HP", args[3])
                args = *args[:3], list(struct.iter_unpack("HBBI", ctypes.string_at(address, 8 * length)))
            calls.append((name, *args))
            if len(calls) == 2:
                raise PermissionError
            return 9

        seccomp.call = call
        seccomp.os.uname = lambda: type("Machine", (), {"machine": %r})
    """
    # From the kernel's headers: the architecture's id, and its numbers for seccomp, connect and bind.
    for machine, (architecture, number, *held) in {
        "x86_64": (0xC000003E, 317, 42, 49),
        "aarch64": (0xC00000B7, 277, 203, 200),
    }.items():
        question = "listener, calls, status('NoNewPrivs')"
        listener, (tracer, first, again), gave_up = inside(
            question, "confined", "free", before % machine, supervised=True
        )
        assert (listener, gave_up, tracer) == (9, "1", ("prctl", 0x59616D61, -1, 0, 0, 0))
        assert (first, first[:4]) == (again, ("syscall", number, 1, 0xC))
        answers = {
            (other, call): filtered(first[4], {0: call, 4: other}) for other in (architecture, 3) for call in range(400)
        }
        assert {key: answer for key, answer in answers.items() if answer != 0x7FFF0000} == {
            (architecture, call): 0x7FC00000 for call in held
        }


def filtered(program, fields):
    """Run a classic BPF program of loads, comparisons and returns."""
    step, value = 0, None
    while program[step][0] != 0x06:
        code, if_equal, if_not, operand = program[step]
        assert code == 0x15 or (code, if_equal, if_not) == (0x20, 0, 0)
        value = fields[operand] if code == 0x20 else value
        step += 1 + (if_equal if value == operand else if_not)
    return program[step][3]


def test_an_architecture_that_cannot_be_supervised_fails_every_job_but_the_trial(inside):
    before = "from tracegate_validation.probe.sandbox import seccomp\n"
    before += "seccomp.os.uname = lambda: type('Machine', (), {'machine': 'other'})"
    assert inside("listener", "confined", before=before, supervised=True, canary="old") is None
    with pytest.raises(AssertionError, match="OSError: the system calls of this architecture are unknown"):
        inside("listener", "confined", before=before, supervised=True)


def test_a_refused_system_call_is_named(inside):
    before = "from tracegate_validation.probe.sandbox.syscalls import call\ncall('unshare', 1)"
    with pytest.raises(AssertionError, match=r"OSError: \[Errno 22\] unshare: Invalid argument"):
        inside("0", "none", before=before)


def test_a_mac_is_given_the_profile_of_a_mutant_alone(inside):
    before = """
        import ctypes
        given = []

        def sandbox_init(profile, flags, error):
            given.append((profile[:11], flags.value))
            return %d

        ctypes.CDLL = {None: type("Library", (), {"sandbox_init": sandbox_init})}.__getitem__
        sys.platform = "darwin"
    """
    assert inside("given", "confined", before=before % 0) == [(b"(version 1)", 0)]
    assert inside("given", "confined", "free", before % 0) == []
    for level, message in {"confined": "sandbox_init: refused", "private": "only Linux has private views"}.items():
        with pytest.raises(AssertionError, match=f"OSError: {message}\n"):
            inside("given", level, before=before % 1)


def test_the_profile_for_a_mac(expect):
    servers = ["localhost:5432", "db.test:3306", "unix:/run/a\\b"]
    box = Sandbox("confined", "alone", writable=["/shared"], listening=["localhost:80"], servers=servers)
    expect(macos.profile(Job("/job", "/temp", "/repo", [], {}, box)) + "\n")
