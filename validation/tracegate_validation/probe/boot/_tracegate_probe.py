"""Makes the folder above importable under this name, without putting the gate's environment on the path."""

import os

__path__ = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
