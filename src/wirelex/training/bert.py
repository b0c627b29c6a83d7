"""The `bert` method: masked-word pre-training on normal rows, then fine-tuning on the classes."""

import logging
import time
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn import functional

from wirelex.language.context import CONTEXT_COLUMNS
from wirelex.models.bert import NEIGHBOURS, NETWORK, SCREEN, Bert, Reader
from wirelex.models.manifest import BENIGN
from wirelex.training.distil import distil_screen, kept_neighbours
from wirelex.training.export import to_onnx
from wirelex.training.lessons import Lessons
from wirelex.training.method import Method, Settings, Task
from wirelex.training.network import Network, Shape
from wirelex.training.vocabulary import learn_tokenizer

log = logging.getLogger("wirelex")

_PRETRAINING_BATCH, _CLASS_BATCH, _NORMAL_BATCH = 160, 96, 40
_MASKED_WORD_WEIGHT = 0.05
_WARM_UP = 30
_PROGRESS_SECONDS = 10


@dataclass(frozen=True)
class Recipe:
    bins: int = 128
    width: int = 48
    layers: int = 2
    steps: int | None = None  # of fine-tuning; by default they grow slowly with the number of distinct sentences
    learning_rate: float = 0.01
    hide: float = 0.05  # the share of words and of fields that are fed as absent
    repetition: float = 0.75  # a sentence that came n times counts as n ** repetition
    normal_prior: float = 2.0  # added to the benign logit: attacks are far rarer on a network than in training


class BertMethod(Method):
    candidates = ({}, {"learning_rate": 5e-3, "hide": 0.1}, {"width": 64}, {"bins": 64})

    def __init__(self, tokenizer: str = "words", *, pretrain: bool = True) -> None:
        self.name = "bert" + ("" if tokenizer == "words" else f"-{tokenizer}") + ("" if pretrain else "-scratch")
        self._strategy, self._pretrain = tokenizer, pretrain

    def learn(self, task: Task, settings: Settings) -> Bert:
        recipe = Recipe(**settings)
        tokenizer = learn_tokenizer(task.train.rows, task.columns, self._strategy, recipe.bins)
        lessons = Lessons(task, tokenizer, repetition=recipe.repetition)
        steps = recipe.steps or int(np.clip(7.5 * len(lessons.sentences) ** 0.5, 150, 6000))
        network = train_network(task, lessons, recipe, steps, pretrain=self._pretrain)

        examples = {
            "sentences": torch.ones((8, len(tokenizer.fields)), dtype=torch.long),
            "masked": torch.tensor([0, 0]),
        }
        graph = to_onnx(_Inference(network), examples, ["probabilities", "losses", "expected"])
        reader, attacks = Reader(graph, tokenizer), np.array(task.kinds) != BENIGN
        benign = tokenizer.encode(task.validation.rows.filter(task.benign(task.validation)))
        screen = distil_screen(
            lessons, lambda rows: reader.probabilities(rows)[:, attacks].sum(1), benign, steps // 2 + 1
        )
        files = {
            NETWORK: graph,
            SCREEN: safetensors.numpy.save(asdict(screen)),
            NEIGHBOURS: safetensors.numpy.save(asdict(kept_neighbours(lessons))),
        }
        described = {
            "steps": steps,
            "tokenizer": self._strategy,
            "pretrain": self._pretrain,
            "without_context": _dialects_without_context(task),
            "words": tokenizer.to_json(),
        }
        manifest = task.manifest(self.name, "bert", asdict(recipe) | described)
        return Bert(replace(manifest, columns=tokenizer.columns), files)


def _dialects_without_context(task: Task) -> list[str]:
    if not (columns := [name for name in task.columns if name in CONTEXT_COLUMNS]):
        return []
    given = task.train.rows.group_by("dialect").agg(any=pl.any_horizontal(pl.col(columns).is_not_null()).any())
    return sorted(given.filter(~pl.col("any"))["dialect"].drop_nulls())


def train_network(task: Task, lessons: Lessons, recipe: Recipe, steps: int, *, pretrain: bool) -> Network:
    """Fine-tuning goes on masking the words of normal rows, or the network would forget what to be surprised by."""
    torch.manual_seed(task.seed)
    device, words = "cuda" if torch.cuda.is_available() else "cpu", len(lessons.tokenizer.words)
    network = Network(lessons.tokenizer, len(task.classes), Shape(recipe.width, recipe.layers)).to(device)
    early = steps // 4 if pretrain else 0
    total = early + steps
    any_class = lessons.draw((total, _CLASS_BATCH))
    normal = lessons.draw((total, _PRETRAINING_BATCH), normal=True)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device, torch.long)

    def class_loss(logits: Tensor, chosen: np.ndarray) -> Tensor:
        return functional.cross_entropy(logits, tensor(lessons.labels[chosen]))

    log.info("Training on %s distinct sentences of %d words.", f"{len(lessons.sentences):,}", words)
    reported = time.monotonic()
    for step in range(total):
        tuning = step >= early
        rate = min((step + 1) / _WARM_UP, 1, (total - step) / (0.7 * steps))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * rate
        table = network.table()

        # The normal rows are dealt into groups, and each group has other words masked.
        each = max(1, round(words * (0.1 if tuning else 0.2)))
        groups = min(words // each, _NORMAL_BATCH)
        chosen = normal[step, : (_NORMAL_BATCH if tuning else _PRETRAINING_BATCH) // groups * groups]
        masked = tensor(lessons.random.permutation(words)[: groups * each]).view(groups, each)
        sentences = tensor(lessons.hidden(chosen, recipe.hide)).unflatten(0, (groups, -1))
        logits, losses, _ = network.masked_words(sentences, masked, table)
        loss = losses.mean() * (_MASKED_WORD_WEIGHT if pretrain else 0)
        if tuning:
            loss = loss + class_loss(logits.flatten(0, 1), chosen)
            sentences = tensor(lessons.hidden(any_class[step], recipe.hide))
            loss = loss + class_loss(network.class_logits(sentences, table), any_class[step])

        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            reported = time.monotonic()
            stage = "Fine-tuning" if tuning else "Pre-training"
            log.info("%s: step %d of %d, loss %.3f.", stage, step + 1, total, loss.item())
    network.cpu().classify.bias.data[np.array(task.kinds) == BENIGN] += recipe.normal_prior
    return network


class _Inference(torch.nn.Module):
    """The network as `Reader` calls it: the same words, or none, are masked in every sentence."""

    table: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("table", network.table().detach())

    def forward(self, sentences: Tensor, masked: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, losses, guesses = self.network.masked_words(sentences[None], masked[None], self.table)
        return logits[0].softmax(1), losses[0].T, guesses[0].argmax(3).transpose(0, 1)
