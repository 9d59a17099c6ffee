"""Importing this attaches the probe to a Python program that a test started.

Any Python can read it, since a test may start one that is older than the probe allows.
"""

import os
import sys


class Attached(Warning):
    """`python -S` loads no `sitecustomize`, but it does import the category that a `-W` option names."""


def _attach():  # type: () -> None
    folder = os.environ.get("TRACEGATE_JOB")
    too_old = sys.version_info[:2] < (3, 10)
    if folder and not too_old and "_tracegate_probe" not in sys.modules and os.path.isdir(folder):
        __import__("_tracegate_probe.process").process.attach_child(folder)
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]


_attach()
