"""Defines how the caller wants a change measured. None of it alters what is demanded."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# What is being done, how many steps are done, and how many there are (0 if that is not known).
Progress = Callable[[str, int, int], None]


def quiet(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Options:
    """The options of `tracegate check` that bear on measuring."""

    python: Path | None = None
    jobs: int | None = None
    coverage_report: Path | None = None
    cache: bool | None = None
    fail_fast: bool = False
    progress: Progress = quiet
    # Which of how many, counted from 1.
    shard: tuple[int, int] | None = None
    # The address of a Dask scheduler whose workers are to do the measuring.
    cluster: str | None = None
    # Reports of shards, to take the evidence from.
    shards: tuple[Path, ...] = ()
    # Once mutants have survived on this many lines, the others are left. It is for a caller that shows no more.
    enough_survivors: int | None = None

    @property
    def use_cache(self) -> bool:
        """Whether to use the cache.

        In CI a cache may have been written by another change, so there the caller must ask for it.
        """
        return not os.environ.get("CI") if self.cache is None else self.cache
