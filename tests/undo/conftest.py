from dataclasses import dataclass

import pytest

from memory_checkout import memory_checkout
from tracegate_validation.source.changed_code import read_changed_code
from tracegate_validation.undo.change_edits import ChangeEdits
from tracegate_validation.undo.undos import CodeUndos
from workbench import STARTER


@dataclass
class Split:
    """A change, split into edits without running a test."""

    edits: ChangeEdits

    def __post_init__(self):
        self.undos = CodeUndos(self.edits, {})
        self.wholes = list(self.undos.wholes())
        self.symbols = [symbol.id.rpartition("::")[2] for symbol in self.edits.symbols()]

    @property
    def smallest(self):
        return [undo for whole in self.wholes for undo in list(self.undos.pieces(whole)) or [whole]]

    @property
    def said(self):
        """The symbol, the line and the words of each smallest undo."""
        return [(undo.symbol.rpartition("::")[2], undo.line, undo.description) for undo in self.smallest]

    def undone(self, path="post/m.py"):
        """The file with every edit taken back."""
        undo = self.undos.together(self.wholes)
        assert undo.problem is None
        return undo.files[path][1].decode()


@pytest.fixture
def split():
    """Split the change between two texts of `post/m.py`, or between two sets of files."""

    def of(before, after):
        before, after = ({"post/m.py": side} if isinstance(side, str | bytes) else side for side in (before, after))
        checkout = memory_checkout(STARTER | {"post/stamps.py": None} | before, after)
        return Split(ChangeEdits(checkout, read_changed_code(checkout)))

    return of
