"""pytest's reports, as the few words that the gate needs."""

import errno
from typing import Any

from .unpatched import os

MAX_MESSAGE = 2000
# A test that meets one of these says nothing about the code.
OUT_OF_RESOURCES = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE})


def test_ids(items: list[Any], repository: str) -> list[str]:
    """Node ids with the path from the repository's root, made unique."""
    paths: dict[str, str] = {}
    counts: dict[str, int] = {}
    ids = []
    for item in items:
        file, separator, name = item.nodeid.partition("::")
        if file not in paths or not file:
            paths[file] = file_of(item, repository)
        test = paths[file] + separator + name
        counts[test] = counts.get(test, 0) + 1
        ids.append(test if counts[test] == 1 else f"{test}#{counts[test]}")
    return ids


def file_of(node: Any, repository: str) -> str:
    return os.path.relpath(getattr(node, "path", None) or node.fspath, repository)


def would_run(item: Any) -> bool:
    from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

    skipped_by_unittest = any(getattr(getattr(item, name, None), "__unittest_skip__", False) for name in ("obj", "cls"))
    try:
        return not (skipped_by_unittest or evaluate_skip_marks(item) or evaluate_xfail_marks(item))
    except BaseException:
        # pytest would report the faulty mark as the test's own error.
        return True


def outcome(reports: list[Any]) -> str | None:
    """None for a test that was set up and torn down, but never called."""
    if any(report.failed for report in reports):
        return "failed"
    # Subtests report on their own, before the test that holds them.
    phases = {_phase_outcome(report) for report in reports if not hasattr(report, "context")}
    return next((each for each in ("xfailed", "skipped", "passed") if each in phases), None)


def _phase_outcome(report: Any) -> str | None:
    if hasattr(report, "wasxfail"):
        return "xfailed"
    if report.skipped:
        return "skipped"
    return "passed" if report.when == "call" else None


def message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = str(report.longrepr).splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    text = crash.message if crash and report.when != "collect" else "\n".join(errors or lines[-15:])
    return str(text)[:MAX_MESSAGE]


def is_out_of_resources(error: BaseException | None) -> bool:
    """Whether the system, and not a test's imitation of it, has run out of something."""
    for _ in range(10):
        if isinstance(error, OSError) and error.errno in OUT_OF_RESOURCES:
            return error.strerror == os.strerror(error.errno)
        error = error and (error.__cause__ or error.__context__)
    return False
