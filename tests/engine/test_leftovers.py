"""What the engine finds on the machine, and what it clears away."""

import os
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tracegate_validation.engine import listening
from tracegate_validation.engine.leftovers import remove_tree

NOBODY = 65534


@contextmanager
def without_privileges():
    """Root may enter any folder."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_folder_that_its_owner_may_not_enter_is_removed_and_no_link_is_followed():
    with without_privileges(), tempfile.TemporaryDirectory(dir="/tmp") as name:
        (kept := Path(name, "kept")).mkdir(0o500)
        (inner := Path(name, "scratch/outer/inner")).mkdir(parents=True)
        (inner / "link").symlink_to(kept)
        for folder in (inner, inner.parent):
            folder.chmod(0)
        remove_tree(Path(name, "scratch"))
        assert (os.listdir(name), kept.stat().st_mode & 0o777) == (["kept"], 0o500)


def test_servers_are_found_without_proc_as_they_are_with_it(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
        socket.socket(socket.AF_UNIX) as local,
    ):
        local.bind(str(tmp_path / "s"))
        ours = [listening.address_of(each.getsockname()) for each in (server, local, client)]
        for found in (listening.listening_addresses(), list(listening._from_processes())):
            assert [address in found for address in ours] == [True, True, False]
