from fractions import Fraction

import pytest
from pydantic import TypeAdapter

from tracegate_contracts.units import Duration, Percent, Share, exact, format_duration, parse_duration, percent


def test_a_limit_is_the_decimal_that_was_written():
    assert exact(0.8) == Fraction(4, 5)


@pytest.mark.parametrize(
    ("share", "shown"),
    [
        (0, "0%"),
        (1, "100%"),
        (Fraction(2, 3), "66.6%"),
        (0.79999, "79.9%"),
        (0.8 - 1e-9, "79.9%"),
        # So small a difference is the noise of floats.
        (0.8 - 1e-10, "80%"),
        (1 - 0.9, "10%"),
    ],
)
def test_a_share_is_rounded_down(share, shown):
    assert percent(share) == shown


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("30m", 1800), ("1.5h", 5400), ("2d", 172800), ("1h30m", 5400), (" 1 H 30 M ", 5400)],
)
def test_durations_are_read_as_people_write_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", 30, "30", "m", "-5m", "1w", "30 minutes", "1,5h", "1h30"])
def test_anything_else_is_no_duration(text):
    with pytest.raises(ValueError, match="is not a duration"):
        parse_duration(text)


@pytest.mark.parametrize("text", ["0.00005s", "0.25s", "10.5s", "90s", "90m", "24h", "144h", "7d", "169h", "30d"])
def test_a_duration_is_written_in_its_largest_whole_unit_with_days_from_a_week_on(text):
    assert format_duration(parse_duration(text)) == text


def test_the_schema_allows_the_text_that_people_write():
    schemas = [TypeAdapter(unit).json_schema() for unit in (Percent, Share, Duration)]
    assert [[kind["type"] for kind in schema.get("anyOf", [schema])] for schema in schemas] == [
        ["number", "string"],
        ["number", "string"],
        ["string"],
    ]
