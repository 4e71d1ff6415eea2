import random

import pytest

from snakemake_filecontract.reading.asides import find_asides
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.layout import TableLayout
from snakemake_filecontract.reading.table import open_table

MARKS = {"totals": "=", "unequal totals": "!", "note": "#", "header": "^", "doubtful": "?"}
# Rows end at " / ". Before each aside stands the mark of its kind.
CASES = """
K,N / a,17 / b,25 / =Total,42
K,N / =Total,42 / a,17 / b,25
K,N / =Total,42 / a,17 / b,25 / =Total,42
K,N / a,17 / b,25 / =,42
K,N / =,42 / a,17 / b,25
K,N / a,17 / b,25 / =--,42
K,N / a,17 / b,25 / =total,42
K,N / a,17 / b,25 / =All keywords,42
K,N / a,17 / =Total,17
K,N / a,17 / =,17
K,N / a,-17 / b,5 / =Summe,-12
K,N / a,1234 / b,1111 / =Razem,2345
K,N / a,0.33 / b,0.33 / c,0.33 / =Total,1.00
K,N / a,$1.50 / b,$2.25 / =,$3.75
K,N,CTR / a,17,10% / b,25,30% / =,42,21.9%
#,K,N / 1,a,17 / 2,b,25 / =Total,,42
N,K / 17,a / 25,b / =42,Total
K,N / a,17 / b,25 / =Total,42 / #Exported on 5 January 2026,
K,N / a,17 / b,25 / =Total,42 / #thank you / #Rows:,2
K,N / a,17 / b,25 / #Source: our own count,
K,N / a,17 / b,25 / #"Note: one may count twice, so", / #the sum is no count,
K,N / a,17 / b,25 / #Note: one may count twice / #so, the sum is no count / #at all
K,N / a,17 / b, / #1) Counted by ourselves, / #in May,
K,N / a,17 / b,25 / #*Estimated from last year, / #†Not in the total,
K,P / a,/a / #Quelle: eigene, / #Stand Mai,
K,N / a,17 / b,25 / #One click may count twice, / #so the sum is no count.,
K,N / a,17 / Note: b, / c,25
K,N / a,17 / *b, / c,
K,N / a,17 / b,25 / ?All figures are our own estimates,
K,N / a,17 / b,25 / =Total: these,42 / !Total: account,900
K,N / !Grand total,900 / a,17 / b,25
K,N / a,17 / b,25 / !Total,900
K,N / a,17 / b,25 / !Average,21
K,N / a,17 / b,25 / !Total,
K,P / a,/a / b,/b / !Total,2
K,N / a,17 / b,25 / ?,900
K,N / a,1 / b,2 / =Subtotal,3 / c,4 / d,5 / =Subtotal,9 / =Total,12
K,N / =Total,12 / a,1 / b,2 / =,3 / c,4 / d,5 / =,9
K,N / =Total,12 / =Subtotal,3 / a,1 / b,2 / =Subtotal,9 / c,4 / d,5
K,N / a,17 / b,25 / =Total,42 / c,3
G,K,N / n,a,1 / n,b,2 / =n Total,,3 / s,c,4 / s,d,5 / =s Total,,9
G,K,N / n,a,1 / n,b,2 / =n,,3 / s,c,4 / s,d,5 / =s,,9
K,N / a,1 / total,2 / b,3
K,N / a,2 / total,2 / b,3
K,N / a,1 / Total,2 / b,7
K,N / a,17 / b,25 / ?total,900
K,N / ?total,7 / a,17 / b,25
K,N / a,17 / b,25 / ?Total,3
K,N / a,17 / Total,30 / =Total,47
K,N / total,5 / a,17 / =Total,22
K,N / a,17 / b,25 / c,42
K,N / a,117 / b,25 / ?c,142
K,N / a,1 / b,2 / c,3
K,N / a,0 / b,0 / c,0
K,N / a,17 / b,
K,N / a,5 / total,3 / b,1 / c,2
K,P,V / a,1,500 / b,2,300 / ?total gym,3,100
K,P / ?Total,/total / a,/a
K,P / a,/a / ^K,P / b,/b
K,N / a,1 / ^\ufeff"k", N / b,2 / ^K,N
K / a / ^K / b
Title 1 / Period,May / K,N / a,1 / b,2 / =Total,3 / ^Title 2 / ^Period,June / ^K,N / c,4 / =Total,4
K,N / K,1 / N,2
"""


def marked(path, lines):
    path.write_text("\n".join(lines))
    with open_table(path, ["K"]) as table:
        rows = list(table.rows)
    asides = find_asides(TableLayout(table, rows), rows)
    marks = {aside.line: MARKS[aside.kind] for aside in asides}
    return [marks.get(number, "") + line for number, line in enumerate(lines, 1)]


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_which_rows_are_no_data(tmp_path, case):
    header, *rows = case.split(" / ")
    lines = [header, *(row.lstrip("".join(MARKS.values())) for row in rows)]
    assert marked(tmp_path / "a.csv", lines) == [header, *rows]


def test_joined_files_whose_columns_differ_are_refused(tmp_path):
    with pytest.raises(Fault) as raised:
        marked(tmp_path / "a.csv", ["K,P,N", "a,/a,1", "P,K,N", "/b,b,2"])
    assert (raised.value.code, raised.value.line) == ("HEADER_CHANGED", 3)


@pytest.mark.parametrize("seed", range(5))
def test_among_many_keywords_that_mention_totals_only_the_totals_are_found(tmp_path, seed):
    chance = random.Random(seed)
    words = ["total gym", "sum", "all inclusive", "total", "tent", "stove", "boots", ""]
    rows = [(chance.choice(words), chance.randint(1, 100)) for _ in range(1000)]
    lines = ["K,N", "a,500", *(f"{word},{number}" for word, number in rows), "b,1"]
    total = f",{501 + sum(number for _, number in rows)}"
    assert marked(tmp_path / "a.csv", [*lines, total]) == [*lines, f"={total}"]
