"""How a job ended, from its last event."""

import pytest

from tracegate_validation.engine.job_monitor import End, JobResult, _apply
from tracegate_validation.probe.messages import Finished


@pytest.mark.parametrize(
    ("so_far", "running", "error", "is_broken", "end", "detail"),
    [
        (End.CRASHED, None, None, False, End.PASSED, "earlier"),
        (End.CRASHED, "test_a", None, False, End.CRASHED, "pytest stopped early"),
        (End.CRASHED, None, "Exit: enough", False, End.CRASHED, "Exit: enough"),
        (End.FAILED, "test_a", None, False, End.FAILED, "earlier"),
        (End.FAILED, "test_a", "the disk is full", True, End.BROKEN, "the disk is full"),
    ],
)
def test_a_job_passes_only_if_its_last_test_ended_and_pytest_has_no_complaint(
    so_far, running, error, is_broken, end, detail
):
    result = JobResult(end=so_far, culprit=running, detail="earlier")
    assert _apply(Finished(error, is_broken, 0), result)
    assert (result.end, result.detail) == (end, detail)
