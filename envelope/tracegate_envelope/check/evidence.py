"""Gathers the evidence about a change, and turns whatever goes wrong on the way into a gap in it."""

import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

from tracegate_contracts.change import Change
from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.evidence import STOPPED_EARLY, Evidence, Gap
from tracegate_contracts.policy import INVARIANTS, Policy
from tracegate_contracts.verdict import Verdict
from tracegate_envelope import interrupts
from tracegate_envelope.check.cached_check import cached_or_measured
from tracegate_envelope.invariants import judge
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.tree_lock import exclusive
from tracegate_validation.change.unmeasured import with_unmeasured_files
from tracegate_validation.masking import masked
from tracegate_validation.options import Options
from tracegate_validation.validators import validated

# The evidence so far, after each stage of measuring.
Steps = Generator[Evidence, None, None]
SWITCHED_OFF = Gap(
    invariants=INVARIANTS,
    code="mode-off",
    reason="The gate is off, so nothing was measured.",
    evidence='The policy says mode = "off".',
    remedy='Set mode to "observe" or "auto" in the base\'s policy.',
)
FAILED_FAST = UnmeasurableError(
    STOPPED_EARLY,
    "The check stopped at the first FAIL.",
    "It was run with --fail-fast.",
    "Fix the failure and check again, or leave out --fail-fast to see everything.",
)


def gather(checkout: Checkout, options: Options, from_shards: Callable[[], Evidence] | None = None) -> Evidence:
    """Measure the change here, or take its evidence from `from_shards` if it is measured elsewhere."""
    evidence = _gathered(checkout, options, _steps(checkout, options, from_shards))
    interrupts.check()
    return masked(evidence.adding(folder=checkout.folder)).made_legible()


def _gathered(checkout: Checkout, options: Options, steps: Steps) -> Evidence:
    policy = checkout.policy
    evidence = Evidence(change=Change(base=checkout.tip.commit, known=False))
    try:
        evidence = Evidence(change=checkout.change)
        with closing(steps):
            for evidence in steps:
                interrupts.check()
                if options.fail_fast and judge(evidence, policy).verdict is Verdict.FAIL:
                    return evidence.adding(*_left_unmeasured(evidence, policy))
        return evidence
    except UnmeasurableError as error:
        return evidence.adding(Gap.of(error, INVARIANTS))
    except UsageError:
        raise
    except Exception as error:
        return evidence.adding(Gap.of(explain_crash(error), INVARIANTS))


def _steps(checkout: Checkout, options: Options, from_shards: Callable[[], Evidence] | None) -> Steps:
    evidence = Evidence(change=checkout.change)
    if checkout.policy.mode == "off":
        yield evidence.adding(SWITCHED_OFF)
    elif from_shards and (options.shards or not checkout.change.empty):
        yield with_unmeasured_files(from_shards(), checkout)
    elif checkout.change.empty:
        yield evidence.adding(symbols=())
    else:
        yield from _measured_here(evidence, checkout, options)


def _measured_here(evidence: Evidence, checkout: Checkout, options: Options) -> Steps:
    with exclusive(checkout, options.progress), closing(cached_or_measured(checkout, options)) as steps:
        for step in steps:
            yield (evidence := step)
    if options.shard is None or options.shard[0] == 1:
        evidence = validated(evidence, checkout, options)
    # One shard cannot tell what the others measured.
    yield evidence if options.shard else with_unmeasured_files(evidence, checkout)


def explain_crash(error: Exception) -> UnmeasurableError:
    """Describe an unexpected exception, as the system's fault or as the gate's."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    evidence = f"{type(error).__name__}: {error} (in {Path(frame.filename).name}, line {frame.lineno})"
    if isinstance(error, OSError):
        remedy = "Fix what the system reports, such as a full disk or a missing permission, and check again."
        return UnmeasurableError("system-error", "The system refused something that the gate needs.", evidence, remedy)
    remedy = "This is a fault in tracegate. Have a person review the change, and report the evidence as a bug."
    return UnmeasurableError("internal-error", "The gate crashed before it had measured everything.", evidence, remedy)


def _left_unmeasured(evidence: Evidence, policy: Policy) -> Iterator[Gap]:
    findings = judge(evidence, policy).findings
    if names := {finding.invariant: None for finding in findings if finding.code == "not-measured"}:
        yield Gap.of(FAILED_FAST, names)
