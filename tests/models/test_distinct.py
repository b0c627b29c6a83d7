import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from wirelex.models.distinct import Memory, distinct


@given(arrays(np.uint8, st.tuples(st.integers(0, 80), st.integers(1, 19)), elements=st.integers(0, 1)))
def test_it_finds_each_sentence_once(sentences):
    first, which = distinct(sentences)
    assert first.tolist() == sorted(np.unique(sentences, axis=0, return_index=True)[1])
    assert (sentences[first][which] == sentences).all()


def test_memory_asks_once_and_stays_right_when_it_forgets():
    asked = []

    def total(sentences):
        asked.append(len(sentences))
        return sentences.sum(axis=1)

    memory, random = Memory(total), np.random.default_rng(0)
    for _ in range(3):
        memory(random.integers(2, size=(1000, 3), dtype=np.uint8))
    assert sum(asked) == 8
    for _ in range(3):
        sentences = random.integers(60, size=(40_000, 3), dtype=np.uint8)
        assert (memory(sentences) == sentences.sum(axis=1)).all()
