import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.patterns import Pattern, PatternIndex

PIECES = ["a", "b", "/x", "{p}", "{q}", "{r}", "{s,a*}", "{t,[ab]}", "{u}", "{v}"]
PATTERNS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
PATHS = st.text("aab/x", max_size=12)


def by_regex(text, path):
    """As Snakemake matches."""
    seen = set()

    def group(found):
        name, _, constraint = found[1].partition(",")
        is_repeat = name in seen
        seen.add(name)
        return f"(?P={name})" if is_repeat else f"(?P<{name}>{constraint or '.+'})"

    found = re.fullmatch(re.sub(r"\{(.*?)\}", group, text), path)
    return found and found.groupdict()


@settings(max_examples=300)
@given(texts=st.lists(PATTERNS, max_size=8), path=PATHS)
def test_matching_agrees_with_a_regular_expression_and_the_index_misses_nothing(texts, path):
    patterns = list(map(Pattern.parse, texts))
    assert [pattern.match(path) for pattern in patterns] == [by_regex(t, path) for t in texts]
    candidates = PatternIndex((pattern, pattern) for pattern in patterns).candidates(path)
    assert all(pattern in candidates for pattern in patterns if pattern.match(path) is not None)


def test_many_adjacent_wildcards_give_an_answer():
    """A regular expression would try each of 10**28 ways to share the path out."""
    adjacent, path = "".join(f"{{w{i}}}" for i in range(25)), "a" * 150
    assert Pattern.parse(adjacent).match(path)["w0"] == "a" * 126
    assert Pattern.parse(f"{adjacent}x{{z}}").match(path) is None
    assert Pattern.parse(f"{adjacent}{{z,[0-9]}}").match(path) is None


def test_repeated_wildcards_that_defy_the_search_are_refused():
    half = "".join(f"{{w{i}}}" for i in range(12))
    with pytest.raises(Refusal, match="TOO_LARGE"):
        Pattern.parse(half * 2).match("a" * 3000 + "b")
