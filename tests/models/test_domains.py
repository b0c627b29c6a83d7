from pathlib import Path
from random import Random
from string import ascii_lowercase

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from publicsuffixlist import PSLFILE, PublicSuffixList

from wirelex.models.domains import read_names


def read(name):
    return read_names(pl.Series([name], dtype=pl.String)).row(0, named=True)


@pytest.mark.parametrize(
    ("name", "domain", "public", "hosted"),
    [
        ("a.b.example.com", "example.com", True, False),
        ("www.shop.co.uk", "shop.co.uk", True, False),
        ("co.uk", "co.uk", False, False),
        ("t.mine.duckdns.org", "mine.duckdns.org", True, True),
        ("a.b.c.ck", "b.c.ck", True, False),
        ("a.www.ck", "www.ck", True, False),
        ("x.printer.lan", "printer.lan", False, False),
        ("wpad", "wpad", False, False),
        ("tool.0123456789abcdef0123", "", False, False),
    ],
)
def test_the_registered_domain(name, domain, public, hosted):
    row = read(name)
    assert (name[row["domain_at"] :], row["public"], row["hosted"]) == (domain, public, hosted)
    assert row["domain"] == (read(domain)["domain"] if domain else 0)


def test_every_rule_of_the_list_agrees_with_its_library():
    rules = [line for line in Path(PSLFILE).read_text("utf-8").splitlines() if line.isascii() and line[:1] not in "/"]
    names = [f"one.two.{rule.lstrip('!').replace('*', 'any')}" for rule in rules]
    library, starts = PublicSuffixList(), read_names(pl.Series(names))["domain_at"]
    assert len(names) > 5000
    assert [name[at:] for name, at in zip(names, starts, strict=True)] == [
        library.privatesuffix(name) for name in names
    ]


def test_drawn_labels_look_random_and_words_do_not():
    random = Random(0)
    drawn = pl.Series("".join(random.choices(ascii_lowercase, k=12)) + ".com" for _ in range(500))
    assert (read_names(drawn)["randomness"] > 6).mean() > 0.85
    real = ["weatherchannel.com", "stadtwerke-muenchen.de", "lemondeinformatique.fr", "12306.cn", "xn--80aswg7bq.ru"]
    assert read_names(pl.Series(real))["randomness"].max() <= 0


def test_dense_counts_the_characters_of_random_labels_and_an_escape_as_one():
    assert read("static.images.example.com")["dense"] == 0
    assert read("q7xk2vz9jw4f.images.example.com")["dense"] == 12
    assert read("\\xca\\xbe\\xee\\xd6\\xc9\\xc3q7.example.com")["dense"] == 8


_PIECES = st.sampled_from([".", "..", "\\", "\\x", "com", "co.uk", "ck", "xn--", "é", "*", "q" * 70, "\0"])


@given(st.lists(st.none() | st.lists(_PIECES | st.text(max_size=4), max_size=9).map("".join), max_size=12))
def test_any_text_is_read_and_no_name_sways_another(names):
    rows = read_names(pl.Series(names, dtype=pl.String)).rows(named=True)
    assert rows == [read(name) for name in names]
    for name, row in zip(names, rows, strict=True):
        before = (name or "").encode()[: row["domain_at"]].decode()
        assert 0 <= row["dense"] <= len(before.encode())
