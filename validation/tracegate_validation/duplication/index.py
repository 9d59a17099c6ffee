"""The profiles of unchanged files, kept between checks by blob id."""

import hashlib
import json
import os
import sys
import tempfile
import time
from array import array
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path

from tracegate_validation.duplication.profile import Profile

# Raise it with any change to the stored form, or to what a profile holds.
FORMAT = 1
MAX_BYTES = 48_000_000
STALE_SECONDS = 3600
# Syntax trees and the hashes of tuples differ between interpreters.
KEY = f"{FORMAT} {sys.implementation.cache_tag} {sys.hash_info.width} {sys.byteorder}".encode()


class Index:
    """One file: a checksum, then a line for each blob. It is replaced whole, so a reader never sees half of it."""

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, nothing is read or written."""
        self._file = folder / "duplication.index" if folder else None
        self._stored = self._read()
        self._used: dict[bytes, bytes] = {}
        self._grew = False

    def get(self, blob: str) -> list[Profile] | None:
        if (record := self._stored.get(blob.encode())) is None:
            return None
        try:
            found = [_decoded(*row) for row in json.loads(record)]
        except (ValueError, TypeError):
            return None
        self._used[blob.encode()] = record
        return found

    def put(self, blob: str, found: list[Profile]) -> None:
        if self._file:
            self._used[blob.encode()] = json.dumps(list(map(_encoded, found)), separators=(",", ":")).encode()
            self._grew = True

    def save(self) -> None:
        if self._file and self._grew:
            # A cache that cannot be written costs only time.
            with suppress(OSError):
                _replace(self._file, self._content())

    def _read(self) -> dict[bytes, bytes]:
        try:
            checksum, _, body = self._file.read_bytes().partition(b"\n") if self._file else (b"", b"", b"")
        except OSError:
            return {}
        if checksum != _checksum(body):
            return {}
        return {blob: record for blob, _, record in (line.partition(b" ") for line in body.splitlines())}

    def _content(self) -> bytes:
        """This check's blobs, then as many again of other branches', as far as there is room."""
        others = [item for item in self._stored.items() if item[0] not in self._used]
        lines, room = [], MAX_BYTES
        for blob, record in [*self._used.items(), *others[: len(self._used) + 100]]:
            line = b"%b %b\n" % (blob, record)
            if (room := room - len(line)) < 0:
                break
            lines.append(line)
        body = b"".join(lines)
        return b"%b\n%b" % (_checksum(body), body)


def _checksum(body: bytes) -> bytes:
    checksum = hashlib.sha256(KEY)
    checksum.update(body)
    return checksum.hexdigest().encode()


def _encoded(profile: Profile) -> list[object]:
    numbers = array("I", [*profile.statements, *profile.weights, *profile.shapes])
    return [profile.name, profile.line, profile.end_line, len(profile.statements), b64encode(numbers).decode()]


def _decoded(name: str, line: int, end_line: int, count: int, packed: str) -> Profile:
    numbers = array("I", b64decode(packed))
    return Profile(name, line, end_line, numbers[2 * count :], numbers[:count], numbers[count : 2 * count])


def _replace(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    for draft in file.parent.glob(f"{file.name}.*"):  # left by a check that was killed
        if draft.stat().st_mtime < time.time() - STALE_SECONDS:
            draft.unlink()
    handle, name = tempfile.mkstemp(prefix=f"{file.name}.", dir=file.parent)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(content)
        os.replace(name, file)
    finally:
        Path(name).unlink(missing_ok=True)
