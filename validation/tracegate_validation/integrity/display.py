"""The before and after that a reviewer sees."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

MAX_LINES = 30
MAX_WIDTH = 200


def difference(before: Sequence[str], after: Sequence[str]) -> tuple[str, str]:
    """The lines that only one side has."""
    old, new = ([line.rstrip() for line in side if line.strip()] for side in (before, after))
    if len(old) * len(new) > 4_000_000:
        in_old, in_new = set(old), set(new)
        return excerpt(line for line in old if line not in in_new), excerpt(line for line in new if line not in in_old)
    edits = [edit for edit in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if edit[0] != "equal"]
    removed = (line for _, start, end, _, _ in edits for line in old[start:end])
    return excerpt(removed), excerpt(line for _, _, _, start, end in edits for line in new[start:end])


def excerpt(lines: Iterable[str]) -> str:
    shown = [line if len(line) <= MAX_WIDTH else f"{line[:MAX_WIDTH]}..." for line in lines]
    if len(shown) > MAX_LINES:
        shown[MAX_LINES:] = [f"... and {len(shown) - MAX_LINES} more lines"]
    return "\n".join(shown)


def some(names: Sequence[str], limit: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    *first, last = [*names[:limit], f"{len(names) - limit} more"] if len(names) > limit else names
    return f"{', '.join(first)} and {last}" if first else last
