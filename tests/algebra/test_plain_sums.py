"""The quick reader of multiplied-out sums, against the full grammar."""

import random

import pytest

from algestim.algebra.text.parser import Parser
from algestim.algebra.text.plain_sums import read_plain_sum
from algestim.algebra.text.reading import read_relation
from algestim_bridges.errors import InputError

PIECES = [*"xxyej++--***^/()0122.; ", "x1", "**", "30", "0.5", "1.", "1e-3", "2E2"]


def test_random_text_is_read_as_the_grammar_reads_it_or_not_at_all():
    rng, read, known = random.Random(0), 0, {}
    for _ in range(40_000):
        text, found = "".join(rng.choices(PIECES, k=rng.randint(0, 7))), set()
        if (plain := read_plain_sum(text, found, known)) is not None:
            parser, read = Parser(text, None), read + 1
            (full,), _ = parser.relation((), 0)
            assert (list(plain.terms.items()), found) == (list(full.terms.items()), parser.found), text
    assert read > 2000


@pytest.mark.parametrize("text", ["(-0.25)*x^1*y**2 - 3/4*x + (2/3) - y*x*y/7", "x - x + y^0", "-1e3*x"])
def test_usual_spellings_are_plain(text):
    assert read_plain_sum(text, set(), {}) == Parser(text, None).relation((), 0)[0][0]


def test_spaces_round_an_equals_sign_are_plain(monkeypatch):
    monkeypatch.setattr(Parser, "relation", None)
    assert read_relation(" x + y = 2*x", None).difference == read_relation("y - x", None).difference


def test_names_with_a_meaning_of_their_own_go_to_the_grammar():
    assert read_relation("I*I + x", None).difference == read_relation("x - 1", None).difference
    assert read_relation("a-b + a", ["a-b", "a", "b"]).difference.names == {"a-b", "a"}
    for text, names in (("x + z", ["x"]), ("x = 1 = 2", None), ("x = ", None)):
        with pytest.raises(InputError):
            read_relation(text, names)
