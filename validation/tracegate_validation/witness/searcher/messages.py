"""Defines what the gate asks of the searcher, and what it gets back."""

import json
from typing import Literal, NamedTuple

DiffersIn = Literal["result", "exception", "arguments", "other"]


class Version(NamedTuple):
    """Other contents for some files, to be told apart from the work tree's."""

    id: str
    # By path from the repository's root: the bytes as Latin-1 text, or None where the file is missing.
    files: dict[str, str | None]
    # The tests to start from, best first.
    tests: list[str]
    # The function calls that its varied tries may make. At 0 only the tests themselves are run.
    effort: int
    # A difference will count against the change, so it must be one that callers can meet and see.
    strict: bool = False
    # How many differences are wanted. Only a single one comes with a test.
    most: int = 1
    # It is code that the base had, so a crash of the work tree's code counts too: the change brought it.
    is_old: bool = False


class Request(NamedTuple):
    repository: str
    versions: list[Version]
    # Whether to offer tests. They are first run without the project's fixtures, so no server may be within reach.
    offers_tests: bool
    # Without a sandbox, none of the project's code may run but the tests' own calls.
    is_confined: bool


class Found(NamedTuple):
    """One input on which the two differ. All but `test` is text for people."""

    call: str
    original: str
    other: str
    differs_in: DiffersIn
    # The path and the qualified name of the altered function that it runs.
    symbol: str
    # The test that already makes this call.
    seen_in: str | None
    test: str | None
    # Higher is better: 0 for a difference deep inside, 1 for one that a test could see, 2 if it can be written down.
    rank: int


class Result(NamedTuple):
    """How the search for one version ended."""

    found: list[Found]
    # How many varied inputs were tried, in a search that ran to its end.
    tries: int = 0
    # Its cost in calls. It is 0 if no call of the tests' could be compared.
    spent: int = 0
    # The version drops an argument that equalled the callee's default in each call that was looked at.
    repeats_default: bool = False


def encode(message: Request | dict[str, Result]) -> bytes:
    return json.dumps(message).encode()


def decode_request(data: bytes) -> Request:
    repository, versions, *rest = json.loads(data)
    return Request(repository, [Version(*version) for version in versions], *rest)


def decode_results(data: bytes) -> dict[str, Result]:
    return {name: as_result(fields) for name, fields in json.loads(data).items()}


def as_result(fields: list) -> Result:  # type: ignore[type-arg]
    found, *rest = fields
    return Result([Found(*each) for each in found], *rest)
