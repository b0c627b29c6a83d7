"""The `bert` method: masked-word pre-training on normal rows, then fine-tuning on the classes."""

import logging
import time
from collections.abc import Callable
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
from wirelex.training.remembered import REMEMBERED, Remembered, by_dialect
from wirelex.training.vocabulary import learn_tokenizer

log = logging.getLogger("wirelex")

_PRETRAINING_BATCH, _CLASS_BATCH, _NORMAL_BATCH = 160, 96, 40
_MASKED_WORD_WEIGHT = 0.05
_WARM_UP = 30
_PROGRESS_SECONDS = 10

# From the class logits, the sentences as they were shown, and their numbers in the lessons.
ClassLoss = Callable[[Tensor, np.ndarray, np.ndarray], Tensor]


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
        lessons = Lessons.of_task(task, tokenizer, repetition=recipe.repetition)
        steps = recipe.steps or int(np.clip(7.5 * len(lessons.sentences) ** 0.5, 150, 6000))
        network = train_network(task, lessons, recipe, steps, pretrain=self._pretrain)

        held_out = task.validation.rows.filter(task.benign(task.validation))
        benign = tokenizer.encode(held_out)
        files = network_and_screen(network, lessons, np.array(task.kinds) != BENIGN, benign, steps // 2 + 1) | {
            NEIGHBOURS: safetensors.numpy.save(asdict(kept_neighbours(lessons))),
            REMEMBERED: Remembered.of(lessons, by_dialect(benign, held_out["dialect"])).packed(),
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


def network_and_screen(
    network: Network, lessons: Lessons, attacks: np.ndarray, benign: np.ndarray, steps: int
) -> dict[str, bytes]:
    """The cascade's two files. `attacks` is a mask of the classes; `benign` are sentences that training did not see."""
    graph = graph_of(network)
    reader = Reader(graph, lessons.tokenizer)
    screen = distil_screen(lessons, lambda rows: reader.probabilities(rows)[:, attacks].sum(1), benign, steps)
    return {NETWORK: graph, SCREEN: safetensors.numpy.save(asdict(screen))}


def graph_of(network: Network) -> bytes:
    examples = {"sentences": torch.ones((8, len(network.offsets)), dtype=torch.long), "masked": torch.tensor([0, 0])}
    return to_onnx(_Inference(network), examples, ["probabilities", "losses", "expected"])


def _dialects_without_context(task: Task) -> list[str]:
    if not (columns := [name for name in task.columns if name in CONTEXT_COLUMNS]):
        return []
    given = task.train.rows.group_by("dialect").agg(any=pl.any_horizontal(pl.col(columns).is_not_null()).any())
    return sorted(given.filter(~pl.col("any"))["dialect"].drop_nulls())


def train_network(task: Task, lessons: Lessons, recipe: Recipe, steps: int, *, pretrain: bool) -> Network:
    torch.manual_seed(task.seed)
    network = Network(lessons.tokenizer, len(task.classes), Shape(recipe.width, recipe.layers))
    early = steps // 4 if pretrain else 0

    def class_loss(logits: Tensor, shown: np.ndarray, chosen: np.ndarray) -> Tensor:
        return functional.cross_entropy(logits, torch.from_numpy(lessons.labels[chosen]).to(logits.device))

    teach(network, lessons, recipe, early, steps, class_loss, masks=pretrain)
    network.classify.bias.data[np.array(task.kinds) == BENIGN] += recipe.normal_prior
    return network


def teach(
    network: Network,
    lessons: Lessons,
    recipe: Recipe,
    early: int,
    steps: int,
    class_loss: ClassLoss | None,
    *,
    masks: bool,
) -> None:
    """`early` steps of pre-training, then `steps` of fine-tuning. Without a `class_loss` all of them pre-train.

    Fine-tuning goes on masking the words of normal rows, or the network would forget what to be surprised by.
    """
    device, words = "cuda" if torch.cuda.is_available() else "cpu", len(lessons.tokenizer.words)
    network.to(device)
    total = early + steps
    any_class = lessons.draw((total, _CLASS_BATCH))
    normal = lessons.draw((total, _PRETRAINING_BATCH), normal=True)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device, torch.long)

    log.info("Training on %s distinct sentences of %d words.", f"{len(lessons.sentences):,}", words)
    reported = time.monotonic()
    for step in range(total):
        tuning = class_loss is not None and step >= early
        rate = min((step + 1) / _WARM_UP, 1, (total - step) / (0.7 * steps))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * rate
        table = network.table()

        # The normal rows are dealt into groups, and each group has other words masked.
        each = max(1, round(words * (0.1 if tuning else 0.2)))
        groups = min(words // each, _NORMAL_BATCH)
        chosen = normal[step, : (_NORMAL_BATCH if tuning else _PRETRAINING_BATCH) // groups * groups]
        masked = tensor(lessons.random.permutation(words)[: groups * each]).view(groups, each)
        shown = lessons.hidden(chosen, recipe.hide)
        logits, losses, _ = network.masked_words(tensor(shown).unflatten(0, (groups, -1)), masked, table)
        loss = losses.mean() * (_MASKED_WORD_WEIGHT if masks else 0)
        if tuning and class_loss:
            loss = loss + class_loss(logits.flatten(0, 1), shown, chosen)
            shown = lessons.hidden(any_class[step], recipe.hide)
            loss = loss + class_loss(network.class_logits(tensor(shown), table), shown, any_class[step])

        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            reported = time.monotonic()
            stage = "Fine-tuning" if tuning else "Pre-training"
            log.info("%s: step %d of %d, loss %.3f.", stage, step + 1, total, loss.item())
    network.cpu()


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
