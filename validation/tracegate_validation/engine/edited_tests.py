"""Finds the tests that a change added or edited. They are the likeliest to kill its mutants, and so go first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from tracegate_contracts.change import Kind
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.engine.runs import NodeId

# A wrong guess only costs time, so the text is cut at each definition and not parsed.
BETWEEN_DEFINITIONS = re.compile(rb"\n\s*\n(?=[ \t]*(?:@|class |def |async def ))")
TEST_NAME = re.compile(rb"\bdef (test\w*)")


@dataclass(frozen=True)
class EditedTests:
    # Every file of the change, and the path and name of each test function that differs from the base's.
    files: frozenset[str]
    functions: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, checkout: Checkout) -> Self:
        functions = set()
        for path in (path for path in checkout.change.paths(Kind.TEST) if path.endswith(".py")):
            old, new = (
                set(map(bytes.strip, BETWEEN_DEFINITIONS.split(tree.read(path) or b"")))
                for tree in (checkout.base, checkout.work)
            )
            functions |= {(path, name.decode()) for piece in new - old for name in TEST_NAME.findall(piece)}
        return cls(frozenset(file.path for file in checkout.change.files), frozenset(functions))

    def in_files(self, tests: Iterable[NodeId]) -> list[NodeId]:
        """Return the tests that lie in the change's files."""
        return [test for test in tests if test.file in self.files]

    def among(self, tests: Iterable[NodeId]) -> list[NodeId]:
        """Return the tests that are new or edited."""
        return [
            test for test in self.in_files(tests) if (test.file, test.function.rpartition("::")[2]) in self.functions
        ]
