"""Which changes of a column's type keep every value."""

import ast
from itertools import pairwise

import pytest

from tracegate_validation.source.column_types import holds_all_values

# In each row the types hold more and more. Those that `=` joins hold the same.
WIDENING = [
    "CHAR(49) < SlugField() = String(length=50) = NVARCHAR(50) = CharField(max_length=50) < Unicode(51)",
    "AutoString(99) < FileField() = ImageField() = NCHAR(100) < URLField() = VARCHAR(200) < EmailField() = CHAR(254)",
    "String(999) < sa.Text = String() = UnicodeText() = TextField(null=True)",
    "SmallAutoField() = SMALLINT() < INT() = IntegerField() = AutoField() < BigInteger() = BigAutoField()",
    "PositiveSmallIntegerField() < PositiveIntegerField() < IntegerField()",
    "Numeric(8) = Numeric(8, 0) < Numeric(scale=2, precision=10) = DecimalField(decimal_places=2, max_digits=10)",
    "DECIMAL(10, 2) < Numeric(11, 2) < Numeric(12, 3) < Numeric()",
    "Enum('a', 'b') = ENUM('b', 'a', name='kind') < Enum('a', 'b', 'c')",
    "ForeignKey('shop.Item') = OneToOneField('shop.Item')",
    "LargeBinary(9) < LargeBinary()",
]


def holds(old, new):
    return holds_all_values(*(ast.parse(text, mode="eval").body for text in (old, new)))


@pytest.mark.parametrize("row", WIDENING)
def test_a_column_may_widen_but_not_narrow(row):
    steps = [step.split(" = ") for step in row.split(" < ")]
    assert all(holds(one, other) for step in steps for one in step for other in step)
    assert all(holds(less[-1], more[0]) and not holds(more[0], less[-1]) for less, more in pairwise(steps))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Numeric(10, 2)", "Numeric(10, 4)"),
        ("Numeric(10, 2)", "Numeric(10)"),
        ("IntegerField()", "PositiveBigIntegerField()"),
        ("Enum('a', 'b')", "Enum('a', 'c')"),
        ("DateTime()", "Date()"),
        ("Integer()", "Text()"),
    ],
)
def test_neither_of_two_types_may_hold_all_of_the_other(one, other):
    assert not holds(one, other) and not holds(other, one)
