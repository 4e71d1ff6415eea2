from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snakemake_filecontract.reading.cells import TYPES, Notation
from snakemake_filecontract.reading.fault import Fault

GERMAN = {"thousands_mark": "."}
DOLLARS = {"thousands_mark": ",", "currency": ["$", "USD"]}


@pytest.mark.parametrize(
    ("kind", "text", "options", "value"),
    [
        ("string", "", {}, ""),
        ("string", "NA", {"no_value": ["NA"]}, "NA"),
        ("integer", "", {}, None),
        ("integer", "n/a", {"no_value": ["n/a"]}, None),
        ("integer", "9223372036854775807", {}, 2**63 - 1),
        ("integer", "\u22127", {}, -7),
        ("integer", "1e+05", {}, 100_000),
        ("integer", "12.0", {}, 12),
        ("integer", "1.000", GERMAN, 1000),
        ("decimal", "1.234,50", GERMAN, Decimal("1234.50")),
        ("decimal", "1\xa0234,5", {"thousands_mark": " ", "decimal_mark": ","}, Decimal("1234.5")),
        ("decimal", "0." + "1" * 38, {}, Decimal("0." + "1" * 38)),
        ("float", "-Inf", {}, float("-inf")),
        ("boolean", "TRUE", {}, True),
        ("date", "31/01/2024", {}, date(2024, 1, 31)),
        ("date", "01/02/2024", {"date_order": "mdy"}, date(2024, 1, 2)),
        ("decimal", "12.5%", {"percent": "fraction"}, Decimal("0.125")),
        ("decimal", "-0,07\xa0%", {"percent": "number", "decimal_mark": ","}, Decimal("-0.07")),
        ("float", "1.1%", {"percent": "fraction"}, 0.011),
        ("decimal", "$1,200.00", DOLLARS, Decimal("1200.00")),
        ("decimal", "-$0.10", DOLLARS, Decimal("-0.10")),
        ("decimal", "($5.10)", DOLLARS, Decimal("-5.10")),
        ("integer", "1,200 USD", DOLLARS, 1200),
        ("decimal", "1.200,50 €", GERMAN | {"currency": "€"}, Decimal("1200.50")),
        ("date", "31/01/26", {"date_order": "dmy"}, date(2026, 1, 31)),
        ("date", "26/01/31", {"date_order": "ymd"}, date(2026, 1, 31)),
        ("date", "1/2/99", {"date_order": "mdy"}, date(1999, 1, 2)),
        ("date", "2-Jan-26", {}, date(2026, 1, 2)),
        ("date", "2-Jan-45", {"earliest_year": 1930}, date(1945, 1, 2)),
        ("date", "Jan 2, 2024", {}, date(2024, 1, 2)),
        ("date", "2024/1/2 00:00:00", {}, date(2024, 1, 2)),
        ("timestamp", "2 Jan 2024 12:30 AM", {}, datetime(2024, 1, 2, 0, 30)),
        ("timestamp", "2024-01-02T03:00:00.5+01", {}, datetime(2024, 1, 2, 2, 0, 0, 500000, UTC)),
    ],
)
def test_the_right_value(kind, text, options, value):
    assert repr(Notation.from_options(options).parser(kind)(text)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "text", "remedy"),
    [
        ("integer", "9223372036854775808", "`decimal`"),
        ("integer", "1.5", "`decimal`"),
        ("integer", "1.000", "thousands_mark"),
        ("integer", "1_000", "Correct"),
        ("integer", "\uff11", "digits 0 to 9"),
        ("integer", "(7)", "minus sign"),
        ("decimal", "1,234", 'thousands_mark: ","` or `decimal_mark'),
        ("decimal", "12,5", "decimal_mark"),
        ("decimal", "1" * 39, "`float`"),
        ("decimal", "NaN", "no_value"),
        ("decimal", "#DIV/0!", "spreadsheet's error"),
        ("float", "1e999", "`string`"),
        ("date", "01/02/2024", "date_order"),
        ("decimal", "12.5%", "`percent: fraction`"),
        ("decimal", "$1,200.00", '`currency: "$"`. Set `thousands_mark: ","`'),
        ("date", "31/01/26", "`date_order: ymd`"),
        ("date", "2-Jan-45", "earliest_year"),
        ("date", "2023-02-29", "Correct"),
        ("date", "45322", "day count"),
        ("date", "2024-01-02 03:04", "`timestamp`"),
        ("timestamp", "2024-01-02 03:04:05.1234567", "Correct"),
    ],
)
def test_nothing_is_guessed_or_rounded(kind, text, remedy):
    with pytest.raises(Fault) as raised:
        Notation().parser(kind)(text)
    assert remedy in raised.value.remedy


@pytest.mark.parametrize(
    ("kind", "first", "second", "options"),
    [
        ("date", "31/01/2026", "01/31/2026", {}),
        ("timestamp", "1/31/2026 10:00", "31.1.2026 10:00", {}),
        ("date", "31/01/2026", "01/31/2026", {"date_order": "dmy"}),
        ("decimal", "12.5%", "0.5", {"percent": "fraction"}),
        ("decimal", "$1", "€1", {"currency": ["$", "€"]}),
    ],
)
def test_a_column_has_one_order_of_day_and_month_and_one_unit(kind, first, second, options):
    parse = Notation.from_options(options).parser(kind)
    parse(first)
    with pytest.raises(Fault, match=second):
        parse(second)


@settings(max_examples=500)
@given(st.text("0123456789.,-+eE:/ TZ", min_size=1) | st.text(min_size=1))
def test_any_text_gives_a_value_or_a_fault(text):
    for kind in TYPES:
        with suppress(Fault):
            assert Notation.from_options(GERMAN).parser(kind)(text) is not None
