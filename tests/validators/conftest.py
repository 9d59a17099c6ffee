from oversight.conftest import calendar, found, keys

__all__ = ["calendar", "found", "keys"]
