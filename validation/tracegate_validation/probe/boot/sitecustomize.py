"""Carries the probe into each Python program that a test starts, then hands over to the real `sitecustomize`."""

import os
import sys


def _attach():  # type: () -> None
    # Written so that any Python can read it: a test may start one that is older than the probe allows.
    folder = os.environ.get("TRACEGATE_JOB")
    too_old = sys.version_info[:2] < (3, 10)
    if folder and not too_old and "_tracegate_probe" not in sys.modules and os.path.isdir(folder):
        __import__("_tracegate_probe.process").process.attach_child(folder)


def _hand_over():  # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


_attach()
_hand_over()
