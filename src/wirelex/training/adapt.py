"""Fine-tunes a trained bert on a few labelled rows, while it rehearses the sentences that it remembers."""

import logging
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn import functional

from wirelex.errors import WirelexError
from wirelex.language.context import CONTEXT_COLUMNS
from wirelex.language.fields import ABSENT
from wirelex.models.bert import NEIGHBOURS, NETWORK, Bert, Reader
from wirelex.models.distinct import distinct
from wirelex.models.manifest import BENIGN, Manifest
from wirelex.readers.sources import Inputs
from wirelex.schema import labels
from wirelex.schema.ledger import Ledger
from wirelex.text import counted
from wirelex.training.bert import ClassLoss, Recipe, network_and_screen, teach
from wirelex.training.distil import KEPT, placed
from wirelex.training.examples import DataOptions, Examples, load_examples
from wirelex.training.lessons import Lessons
from wirelex.training.network import Network
from wirelex.training.remembered import REMEMBERED, Remembered, by_dialect, calibrate, is_held_out
from wirelex.training.restore import Restored
from wirelex.training.sampling import levelled
from wirelex.training.tasks import described

log = logging.getLogger("wirelex")

_MOST_ROWS = 50_000
_VARIANTS = 4096
_FEWEST_FOR_CONTEXT = 1000  # rows, labelled or not. Fewer were probably cut out of their traffic.
_SCREEN_STEPS = 800
_ALARMING_RISE = 0.01


@dataclass(frozen=True)
class Tuning:
    steps: int | None = None  # by default they grow slowly with the number of distinct sentences
    learning_rate: float = 0.003
    share: float = 0.2  # of each batch, for the given rows
    jitter: float = 0.01  # how far a number moves in a variant, as a share of its field's bins
    blend: float = 0.15  # the share of a variant's words that come from another row of its class
    hide: float = 0.05
    anchor: float = 0.02  # the weight of keeping the old log odds


_USUAL = Tuning()


def labelled_for(model: Bert, inputs: Inputs, options: DataOptions, ledger: Ledger) -> Examples:
    """The inputs' labelled rows, checked against the model."""
    known = sorted(
        model.manifest.classes, key=lambda name: model.manifest.kinds[model.manifest.classes.index(name)] != BENIGN
    )
    reads_context = model.reads_flows and bool(set(model.columns) & set(CONTEXT_COLUMNS))
    context = options.context if reads_context else False
    examples = load_examples(inputs, replace(options, known=tuple(known), context=context), ledger)
    if not len(examples):
        raise WirelexError("No row is left to learn from: none is labelled as normal or as an attack.")
    if cause := model.misfit(examples.rows):
        raise WirelexError(f"{examples.about['file'][0]}: {cause}")
    has_context = any(name in examples.features.columns for name in CONTEXT_COLUMNS)
    if context is None and has_context and len(examples) + examples.left_out.total() < _FEWEST_FOR_CONTEXT:
        log.info("So few flows cannot show what their hosts did meanwhile, so they are learned for any context.")
        return replace(examples, features=examples.features.drop(CONTEXT_COLUMNS))
    return examples


def fine_tuned(old: Restored, examples: Examples, seed: int = 0, tuning: Tuning = _USUAL) -> Bert:
    """A calibrated model with the old one's classes, and those of the examples. It uses up `old.network`."""
    manifest = _with_classes(old.model.manifest, examples)
    is_benign, random = np.array(manifest.kinds) == BENIGN, np.random.default_rng(seed)
    learned, held_out = _parted(old, examples, seed)
    given, its_labels = old.model.encode(learned.rows), _numbered(learned, manifest)
    lessons, is_given = _lessons(old, given, its_labels, is_benign, tuning, random)

    torch.manual_seed(seed)
    _add_classes(old.network, len(manifest.classes))
    steps = tuning.steps or int(np.clip(15 * len(distinct(given)[0]) ** 0.5, 300, 3000))
    recipe = Recipe(learning_rate=tuning.learning_rate, hide=tuning.hide)
    loss = _class_loss(old.model, lessons, is_given, is_benign, tuning.anchor)
    teach(old.network, lessons, recipe, 0, steps, loss, masks=old.model.knows_words)

    benign = np.concatenate([given[:0], *held_out.values()])
    files = network_and_screen(old.network, lessons, ~is_benign, benign, _SCREEN_STEPS) | {
        NEIGHBOURS: _neighbours(old.model, given, is_benign[its_labels], random),
        REMEMBERED: Remembered.of(lessons, held_out).packed(),
    }
    history = [*manifest.training.get("fine-tuned", ()), described(learned) | {"seed": seed, "steps": steps}]
    model = Bert(replace(manifest, training=manifest.training | {"fine-tuned": history}), files)
    calibrate(model, held_out)
    _keep_thresholds(model, old.model)
    _report(old, model, given, its_labels, benign)
    return model


def _keep_thresholds(model: Bert, old: Bert) -> None:
    """The old classes keep their log odds. A threshold rests on a few rows, and if it rose they would lose verdicts."""
    was = old.manifest.calibration
    calibration = {
        dialect: replace(now, threshold=was.get(dialect, now).threshold)
        for dialect, now in model.manifest.calibration.items()
    }
    model.manifest = replace(model.manifest, calibration=calibration)


def _report(old: Restored, model: Bert, given: np.ndarray, its_labels: np.ndarray, benign: np.ndarray) -> None:
    """What was learned and what it cost, since ten rows leave none to validate on."""
    was, now = (Reader(each.files[NETWORK], model.tokenizer) for each in (old.model, model))
    is_attack = np.array(model.manifest.kinds) != BENIGN
    right = int((now.probabilities(given).argmax(axis=1) == its_labels).sum())
    log.info("The new model names %s of the %s as labelled.", f"{right:,}", counted(len(given), "given rows"))
    attacks = is_attack[old.remembered.labels]
    sentences, truth = old.remembered.sentences[attacks], old.remembered.labels[attacks]
    before, after = ((each.probabilities(sentences).argmax(axis=1) == truth).mean() for each in (was, now))
    log.info("Remembered attacks that get their own class: %.1f%% before, %.1f%% now.", 100 * before, 100 * after)
    if len(benign):
        before, after = (is_attack[each.probabilities(benign).argmax(axis=1)].mean() for each in (was, now))
        log.info("Held-out benign rows named as attacks: %.2f%% before, %.2f%% now.", 100 * before, 100 * after)
        if after > before + _ALARMING_RISE:
            log.warning(
                "The given attacks look like normal traffic. The new model will raise more false alarms. "
                "Check the labels, and add normal rows that resemble them."
            )


def _with_classes(manifest: Manifest, examples: Examples) -> Manifest:
    known = set(map(labels.key, manifest.classes))
    new = [name for name in examples.classes[1:] if labels.key(name) not in known]
    kinds = [str(labels.kind(name)) for name in new]
    for name, kind in zip(new, kinds, strict=True):
        log.info("New class: %s, an attack of the kind %s.", name, kind)
    return replace(manifest, classes=(*manifest.classes, *new), kinds=(*manifest.kinds, *kinds))


def _numbered(examples: Examples, manifest: Manifest) -> np.ndarray:
    by_key = {labels.key(name): number for number, name in enumerate(manifest.classes)}
    numbers = {name: by_key[labels.key(name)] for name in examples.classes[1:]}
    numbers[examples.normal] = manifest.kinds.index(BENIGN)
    return examples.about["class"].replace_strict(numbers, return_dtype=pl.Int64).to_numpy()


def _parted(old: Restored, examples: Examples, seed: int) -> tuple[Examples, dict[str, np.ndarray]]:
    """The rows to learn, and the benign sentences to calibrate on: the old ones, and the latest of many new ones."""
    is_late = is_held_out("order", "class", "dialect") & (pl.col("class") == examples.normal)
    is_held = examples.about.select(is_late).to_series().to_numpy()
    late, learned = examples.take(np.flatnonzero(is_held)), examples.take(np.flatnonzero(~is_held))
    held_out = dict(old.remembered.held_out)
    for dialect, rows in by_dialect(old.model.encode(late.rows), late.about["dialect"]).items():
        held_out[dialect] = np.concatenate([held_out.get(dialect, rows[:0]), rows])
    return learned.take(levelled(learned.about["class"], _MOST_ROWS, seed)), held_out


def _lessons(
    old: Restored,
    given: np.ndarray,
    its_labels: np.ndarray,
    is_benign: np.ndarray,
    tuning: Tuning,
    random: np.random.Generator,
) -> tuple[Lessons, np.ndarray]:
    """The remembered sentences, the given ones and their variants; and a mask of all but the remembered."""
    kept, kept_labels = old.remembered.sentences, old.remembered.labels
    # Where the user labels a sentence that the model remembers, the user is right.
    first, which = distinct(np.concatenate([given, kept]))
    is_overruled = first[which[len(given) :]] < len(given)
    is_overruled &= np.bincount(kept_labels, ~is_overruled)[kept_labels] > 0  # but no class is lost
    kept, kept_labels = kept[~is_overruled], kept_labels[~is_overruled]
    was_benign = is_benign[kept_labels]
    kept_weights = _shared(kept_labels, 0.5)
    kept_weights /= np.where(was_benign, kept_weights[was_benign].sum(), kept_weights[~was_benign].sum())

    given_weights = _shared(its_labels, 1)
    parents = random.choice(len(given), _VARIANTS, p=given_weights)
    variants = _variants(old, given, its_labels, parents, tuning, random)
    all_labels = np.concatenate([kept_labels, its_labels, its_labels[parents]])
    weights = np.concatenate(
        [
            kept_weights * (1 - tuning.share) / 2,
            given_weights * tuning.share / 2,
            np.full(_VARIANTS, tuning.share / 2 / _VARIANTS),
        ]
    )
    sentences, seed = np.concatenate([kept, given, variants]), int(random.integers(2**31))
    lessons = Lessons(old.model.tokenizer, sentences, all_labels, is_benign[all_labels], weights, seed)
    return lessons, np.arange(len(sentences)) >= len(kept)


def _shared(classes: np.ndarray, evenness: float) -> np.ndarray:
    """Weights that sum to one. With an evenness of 1, every class weighs the same."""
    weights = np.bincount(classes)[classes] ** -float(evenness)
    return weights / weights.sum()


def _variants(
    old: Restored,
    given: np.ndarray,
    its_labels: np.ndarray,
    parents: np.ndarray,
    tuning: Tuning,
    random: np.random.Generator,
) -> np.ndarray:
    """Other flows that each parent's class might send, so that ten rows are not just learned by heart."""
    tokenizer, variants = old.model.tokenizer, given[parents]
    by_class, sizes = np.argsort(its_labels, kind="stable"), np.bincount(its_labels)
    classes = its_labels[parents]
    partners = given[by_class[(np.cumsum(sizes) - sizes)[classes] + random.integers(sizes[classes])]]
    for span in tokenizer.spans:
        blended = random.random(len(parents)) < tuning.blend
        variants[blended, span] = partners[blended, span]

    # Zero, and what lies below it, says something that no other number does.
    zero = np.array([1 + np.searchsorted(field.edges, 0, "right") for field in tokenizer.fields])
    moves = np.array([field.kind == "number" for field in tokenizer.fields]) & (variants > zero)
    spread = tuning.jitter * tokenizer.sizes * random.exponential(size=(len(parents), 1))
    moved = (variants + random.normal(0, spread)).round().clip(zero + 1, tokenizer.sizes - 1)
    variants = np.where(moves, moved, variants).astype(np.uint8)

    # A row that came without its context must be known in any.
    context = np.flatnonzero(np.isin(tokenizer.columns, CONTEXT_COLUMNS))
    contexts = old.remembered.sentences[:, context]
    if len(contexts := contexts[(contexts != ABSENT).any(axis=1)]):
        rows = np.flatnonzero((variants[:, context] == ABSENT).all(axis=1) & (random.random(len(parents)) < 0.8))
        variants[np.ix_(rows, context)] = random.choice(contexts, len(rows))
    return variants


def _class_loss(
    teacher: Bert, lessons: Lessons, is_given: np.ndarray, is_benign: np.ndarray, anchor: float
) -> ClassLoss:
    """A given row's target is its label. A remembered sentence's is whatever the old model says of it as shown."""
    reader, certain = Reader(teacher.files[NETWORK], teacher.tokenizer), np.eye(len(is_benign), dtype=np.float32)

    def log_odds(logits: Tensor) -> Tensor:
        return logits[:, ~is_benign].logsumexp(1) - logits[:, is_benign].logsumexp(1)

    def loss(logits: Tensor, shown: np.ndarray, chosen: np.ndarray) -> Tensor:
        said = reader.probabilities(shown)
        said = np.pad(said, ((0, 0), (0, len(is_benign) - said.shape[1])))
        wanted = np.where(is_given[chosen, None], certain[lessons.labels[chosen]], said)
        targets = torch.from_numpy(wanted).to(logits.device)
        # Cross-entropy hardly tells 99.9% from 99.99%, but a verdict's threshold may lie between them.
        drift = functional.huber_loss(log_odds(logits), log_odds(targets.clamp(1e-30).log()), reduction="none")
        return functional.cross_entropy(logits, targets) + anchor * drift[~is_given[chosen]].sum() / len(chosen)

    return loss


def _add_classes(network: Network, classes: int) -> None:
    """A new class starts as the mean of the others, which is never the likeliest."""
    old, new = network.classify, torch.nn.Linear(network.classify.in_features, classes)
    for had, has in zip(old.parameters(), new.parameters(), strict=True):
        has.data[:], has.data[: len(had)] = had.data.mean(0), had.data
    network.classify = new


def _neighbours(model: Bert, given: np.ndarray, is_benign: np.ndarray, random: np.random.Generator) -> bytes:
    """The old neighbours with some of the given sentences. Past twice their usual number, old ones make room."""
    old, sides = model.neighbours, {}
    for side, rows in {"normal": given[is_benign], "attacks": given[~is_benign]}.items():
        added = random.permutation(rows[distinct(rows)[0]])[:KEPT]
        stay = random.permutation(getattr(old, side), axis=1)[:, : 2 * KEPT - len(added)]
        sides[side] = np.ascontiguousarray(np.hstack([stay, placed(old.places, added)]))
    return safetensors.numpy.save(asdict(replace(old, **sides)))
