"""The BERT: a transformer encoder over a flow's words, with a class head and a masked-word head."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wirelex.language.fields import ABSENT
from wirelex.language.tokenizer import Tokenizer

_NEVER = -1e4  # the logit of a bin that cannot be


@dataclass(frozen=True)
class Shape:
    width: int = 48
    layers: int = 2
    heads: int = 2
    curves: int = 8  # smooth curves over a number's bins, which make neighbouring bins start alike and learn together


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.heads
        self.before_attention, self.before_mixing = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

    def forward(self, wanted: Tensor | None, words: Tensor) -> Tensor:
        """The next state of `wanted` (rows, some, width), or of all `words` (rows, words, width)."""
        normed = self.before_attention(words)
        states, asking = (words, normed) if wanted is None else (wanted, self.before_attention(wanted))
        query, key, value = (
            project(source).unflatten(2, (self.heads, -1)).transpose(1, 2)  # (rows, heads, words, width / heads)
            for project, source in ((self.query, asking), (self.key, normed), (self.value, normed))
        )
        attention = (query @ key.transpose(2, 3) * key.shape[3] ** -0.5).softmax(3)
        states = states + self.out((attention @ value).transpose(1, 2).flatten(2))
        return states + self.mix(self.before_mixing(states))


class Network(nn.Module):
    offsets: Tensor
    membership: Tensor
    layout: Tensor
    real: Tensor
    impossible: Tensor
    curves: Tensor

    def __init__(self, tokenizer: Tokenizer, classes: int, shape: Shape) -> None:
        super().__init__()
        fields, words, bins = len(tokenizer.fields), len(tokenizer.words), int(tokenizer.sizes.max())
        for name, constant in _constants(tokenizer, shape.curves).items():
            self.register_buffer(name, torch.from_numpy(constant))
        self.bin_embedding = nn.Parameter(torch.randn(fields, bins, shape.width) * 0.05)
        self.curve_embedding = nn.Parameter(torch.randn(fields, shape.curves, shape.width) * 0.2)
        self.position = nn.Parameter(torch.randn(1 + words, shape.width) * 0.3)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)
        self.classify = nn.Linear(shape.width, classes)
        self.guess = nn.Linear(shape.width, shape.width)
        self.bin_bias = nn.Parameter(torch.zeros(fields, bins))

    def table(self) -> Tensor:
        """Every bin's embedding: (fields, bins, width)."""
        return self.bin_embedding + self.curves @ self.curve_embedding

    def encode(self, sentences: Tensor, masked: Tensor, table: Tensor) -> Tensor:
        """From (rows, fields) and the words to mask (rows, k): the states of the class token and of those words."""
        embedded = functional.embedding(sentences + self.offsets, table.flatten(0, 1))  # (rows, fields, width)
        places = torch.arange(len(self.position), device=sentences.device)
        wanted = (functional.pad(masked + 1, (1, 0))[:, :, None] == places).float()  # (rows, 1 + k, 1 + words)
        # A word is the sum of its fields. The class token and a masked word are their position alone.
        states = (self.membership @ embedded) * (1 - wanted.amax(1))[:, :, None] + self.position
        for block in self.blocks[:-1]:
            states = block(None, states)
        # Nothing reads the last layer's other words, so they are not computed.
        return self.norm(self.blocks[-1](wanted @ states, states))

    def class_logits(self, sentences: Tensor, table: Tensor) -> Tensor:
        return self.classify(self.encode(sentences, sentences[:, :0], table)[:, 0])

    def masked_words(self, sentences: Tensor, masked: Tensor, table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Masks the words `masked[g]` (groups, k) in `sentences[g]` (groups, rows, fields).

        Gives the class logits (groups, rows, classes), each masked word's loss (groups, k, rows), and the logits of
        its fields' bins (groups, k, rows, fields of a word, bins).
        """
        groups, rows = sentences.shape[:2]
        each_row = masked[:, None].expand(-1, rows, -1).flatten(0, 1)
        states = self.encode(sentences.flatten(0, 1), each_row, table).unflatten(0, (groups, rows))
        fields = self.layout[masked]  # (groups, k, fields of a word)
        guesses = self.guess(states[:, :, 1:]).transpose(1, 2)  # (groups, k, rows, width)
        logits = (guesses @ table[fields].flatten(2, 3).transpose(2, 3)).unflatten(3, (fields.shape[2], table.shape[1]))
        logits = logits + (self.bin_bias + self.impossible)[fields][:, :, None]
        seen = sentences[:, None].expand(-1, masked.shape[1], -1, -1)
        seen = seen.gather(3, fields[:, :, None].expand(-1, -1, rows, -1))  # (groups, k, rows, fields of a word)
        losses = -logits.log_softmax(4).gather(4, seen[..., None])[..., 0]
        counted = (seen != ABSENT) * self.real[masked][:, :, None]
        return self.classify(states[:, :, 0]), (losses * counted).sum(3), logits


def _constants(tokenizer: Tokenizer, curves: int) -> dict[str, np.ndarray]:
    spans, sizes = tokenizer.spans, tokenizer.sizes[:, None]
    fields, bins = np.arange(len(sizes)), np.arange(sizes.max())
    layout = np.array([span.start for span in spans])[:, None] + np.arange(max(s.stop - s.start for s in spans))
    real = layout < np.array([span.stop for span in spans])[:, None]
    possible = (bins != ABSENT) & (bins < sizes)
    ordered = np.array([field.kind == "number" for field in tokenizer.fields])[:, None] & possible
    frequencies = np.arange(1, curves + 1)
    waves = np.cos(np.pi * ((bins - 0.5) / (sizes - 1))[:, :, None] * frequencies) / np.sqrt(frequencies)
    members = [np.zeros(len(fields)), *((fields >= span.start) & (fields < span.stop) for span in spans)]
    return {
        "offsets": fields * len(bins),
        "membership": np.array(members, np.float32),  # (1 + words, fields)
        "layout": layout * real,  # (words, fields of the longest word): each word's fields, then padding
        "real": real.astype(np.float32),
        "impossible": np.where(possible, 0, _NEVER).astype(np.float32),
        "curves": (waves * ordered[:, :, None]).astype(np.float32),
    }
