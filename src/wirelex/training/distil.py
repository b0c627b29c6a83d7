"""The two small parts beside the network: the cascade's screen, and the sentences to measure distance from."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from wirelex.language.fields import ABSENT, Field
from wirelex.models.neighbours import UNIT, Neighbours
from wirelex.models.screen import WIDTH, Screen
from wirelex.training.lessons import Lessons

PASSED_BENIGN = 0.01  # the share of held-out benign rows that the screen passes on

_BATCH = 256
KEPT = 6144  # sentences of each side
_FARTHEST = 2**14 - 1  # so that any difference of places fits in 16 bits


def distil_screen(
    lessons: Lessons, attack_probability: Callable[[np.ndarray], np.ndarray], benign: np.ndarray, steps: int
) -> Screen:
    """Trains the screen to give the network's verdicts, on real sentences and on blends that lie between them."""
    count = 16 * steps
    normal, anything = lessons.hidden(lessons.draw(count, normal=True), 0.03), lessons.hidden(lessons.draw(count), 0.03)
    blends = np.where(lessons.some_words(count, 0.3), normal, anything)
    sentences = np.concatenate([normal, anything, blends])
    targets = torch.from_numpy(attack_probability(sentences))

    fields, bins = sentences.shape[1], int(lessons.tokenizer.sizes.max())
    rows = torch.from_numpy(np.where(sentences == ABSENT, 0, sentences + np.arange(fields) * bins))
    embed = torch.nn.EmbeddingBag(fields * bins, WIDTH, mode="sum")
    embed.weight.data *= 0.03
    bias, out = torch.nn.Parameter(torch.zeros(WIDTH)), torch.nn.Linear(WIDTH, 1)
    optimiser = torch.optim.AdamW([embed.weight, bias, *out.parameters()], fused=True)
    for step, batch in enumerate(lessons.random.integers(len(rows), size=(steps, _BATCH))):
        embed.weight.data[0] = 0  # every absent field looks up this row
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / steps)
        logits = out((embed(rows[batch]) + bias).relu())[:, 0]
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
        optimiser.step()

    table, offsets, weights, even = (part.detach().numpy() for part in (embed.weight, bias, out.weight[0], -out.bias))
    screen = Screen(table.reshape(fields, bins, WIDTH), offsets, weights, even)
    # Whatever it takes for likelier an attack than not is passed on, however many benign rows that lets through.
    usual = np.quantile(screen.scores(benign if len(benign) else normal), 1 - PASSED_BENIGN)
    return replace(screen, threshold=np.minimum(even, np.float32(usual)))


def kept_neighbours(lessons: Lessons) -> Neighbours:
    """Numbers lie on a log scale, in deviations of normal traffic. Two categories are one deviation apart."""
    tokenizer = lessons.tokenizer
    normal, attacks = (lessons.sentences[lessons.some(KEPT, side)] for side in (lessons.normal, ~lessons.normal))
    places = np.zeros((len(tokenizer.fields), tokenizer.sizes.max()), np.int16)
    for row, field, seen in zip(places, tokenizer.fields, normal.T, strict=True):
        row[: len(field.labels)] = _places(field, seen)
    caps = np.array([2 * _FARTHEST if field.kind == "number" else UNIT for field in tokenizer.fields], np.int16)
    return Neighbours(places, caps, placed(places, normal), placed(places, attacks))


def placed(places: np.ndarray, sentences: np.ndarray) -> np.ndarray:
    return np.take_along_axis(places, sentences.T, axis=1).copy()


def _places(field: Field, seen: np.ndarray) -> np.ndarray:
    if field.kind != "number":
        return np.arange(len(field.labels)) * UNIT
    lows = np.array([0, field.edges[0] - 1, *field.edges])
    logs = np.sign(lows) * np.log1p(np.abs(lows) / lows[lows > 1e-20].min(initial=1))
    return (logs / (logs[seen].std() + 0.2) * UNIT).round().clip(-_FARTHEST, _FARTHEST)
