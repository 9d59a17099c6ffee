"""The part that runs in the project's interpreter, on Python 3.10 or later.

It imports only the standard library and pytest. There it is the package `_tracegate_probe` (see `boot/`), so that
nothing else of the gate's can be imported by the project. Hence every import between its modules is relative.
"""
