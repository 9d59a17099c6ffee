"""Carries the probe into each Python program that a test starts, then hands over to the real `sitecustomize`."""

import sys


def _hand_over():  # type: () -> None
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


__import__("_tracegate_child")
_hand_over()
