from itertools import pairwise

import numpy as np
import polars as pl

from tools import build_characters
from tools.request_grammar import ATTACKS, Grammar
from wirelex.models import characters
from wirelex.models.domains import ALPHABET, read_names
from wirelex.models.requests import MAY_INJECT, attack_odds

NAMES = [f"{first}{second}.example" for first in ("north", "daily", "open", "river") for second in ("news", "mail")]


def test_a_rare_names_runs_cost_the_same_as_runs_never_seen():
    costs = build_characters.learn_names([*NAMES, "wzqjxkvb.example"])
    symbols = [ALPHABET.index(character) for character in "wzqjxkvb"]
    for earlier, last in pairwise(symbols):
        assert np.array_equal(costs[earlier, last], costs[ALPHABET.index("7"), last])


def test_a_fold_is_left_out_inside_the_context_only(monkeypatch, tmp_path):
    rows = pl.DataFrame({"name": [*NAMES, *(f"{each}zqzq.example" for each in "abcdefgh")], "fold": [0] * 8 + [1] * 8})
    monkeypatch.setattr(build_characters, "benign_rows", lambda _: rows.with_columns(request=pl.lit("GET /")))
    packaged = characters.weights()
    monkeypatch.setattr(build_characters, "learn_requests", lambda _: packaged.requests)
    randomness = []
    for fold in (0, 1):
        with build_characters.characters_without(fold, tmp_path):
            randomness.append(read_names(pl.Series(["zqzqzq.com"]))["randomness"].item())
    assert randomness[0] < 0 < randomness[1]
    assert characters.weights() is packaged


def test_the_packaged_model_tells_new_lines_of_the_grammar_apart():
    grammar = Grammar(seed=9)
    attacks = pl.Series(map(grammar.attack, ATTACKS * 100))
    assert attacks.str.contains(MAY_INJECT).all()
    assert (attack_odds(attacks) > 0).mean() > 0.98
    assert (attack_odds(pl.Series(grammar.harmless() for _ in range(400))) > 0).mean() < 0.01
