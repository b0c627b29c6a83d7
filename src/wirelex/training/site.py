"""Continues the masked-word pre-training on a site's own traffic."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl
import safetensors.numpy
import torch

from wirelex.errors import WirelexError
from wirelex.models.bert import NEIGHBOURS, NETWORK, Bert, Reader
from wirelex.models.distinct import distinct
from wirelex.models.manifest import BENIGN
from wirelex.models.model import Model
from wirelex.models.site import SITE, Progress
from wirelex.training.bert import Recipe, graph_of, teach
from wirelex.training.distil import placed
from wirelex.training.lessons import Lessons
from wirelex.training.remembered import FEWEST_TO_CALIBRATE, REMEMBERED, Remembered, by_dialect, calibrate, is_held_out
from wirelex.training.restore import Restored

_MOST_FLOWS = 100_000
_MOST_JUDGED = 2000
_RECIPE = Recipe(learning_rate=0.005, hide=0.02)
_LEAST_REHEARSED, _MOST_REHEARSED = 0.1, 0.8


class SiteTraining:
    """Flows pass through `spelt` on their way to a recording, and come back to `learn` once attacks are left out."""

    COLUMNS = ("sentence", "dialect")

    def __init__(self, classifier: Model, start: Model, path: Path) -> None:
        """`start`, from `path`, is the network to go on from: the classifier's own, or that of an older baseline."""
        self._classifier, self._old = classifier, Restored.of(start, path)
        if not self._old.model.knows_words:
            raise WirelexError(f"{path}: was trained with --no-pretrain, so there is no pre-training to continue.")

    def spelt(self, flows: pl.DataFrame) -> pl.DataFrame:
        """With `sentence`. It is null for a flow that the classifier takes for an attack, in an incident or not."""
        sentences = pl.Series(self._old.model.encode(flows))
        is_named = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(self._classifier.verdicts(flows)["index"].implode())
        return flows.with_columns(sentence=pl.when(~is_named).then(sentences))

    def learn(self, pieces: Iterable[pl.DataFrame], old_share: float) -> Bert:
        """`old_share` is how much of all the traffic an older baseline has learned."""
        old, (learned, held_out) = self._old, _parted(_sample(pieces))
        is_first = SITE not in old.model.manifest.training
        if not held_out and not is_first:
            return old.model
        if not held_out:
            raise WirelexError(
                f"Too little data for --method bert: it needs {FEWEST_TO_CALIBRATE} flows of one dialect that are no "
                f"attacks, and the input has {len(learned):,} in all. Add data, or use --method counts."
            )
        lessons = self._lessons(learned, 0 if is_first else old_share)
        torch.manual_seed(0)
        steps = int(np.clip(6 * len(distinct(learned)[0]) ** 0.5, 150, 1500))
        teach(old.network, lessons, _RECIPE, 0, steps, None, masks=True)

        graph, later = graph_of(old.network), np.concatenate(list(held_out.values()))
        judged = lessons.random.permutation(later)[:_MOST_JUDGED]
        before, after = (
            float(Reader(each, lessons.tokenizer).masked_words(judged)[0].sum(axis=1).mean())
            for each in (old.model.files[NETWORK], graph)
        )
        remembered = Remembered.of(lessons, ({} if is_first else dict(old.remembered.held_out)) | held_out)
        normal = remembered.sentences[self._is_benign(remembered.labels)]
        neighbours = replace(old.model.neighbours, normal=placed(old.model.neighbours.places, normal))
        files = {
            NETWORK: graph,
            NEIGHBOURS: safetensors.numpy.save(asdict(neighbours)),
            REMEMBERED: remembered.packed(),
        }
        told = asdict(Progress(len(learned), before, after))
        manifest = replace(old.model.manifest, training=old.model.manifest.training | {SITE: told})
        model = Bert(manifest, {**old.model.files, **files})
        calibrate(model, remembered.held_out)
        return model

    def _lessons(self, learned: np.ndarray, old_share: float) -> Lessons:
        """The site's sentences, and the remembered ones, which keep the words that the site has not used readable."""
        kept, share = self._old.remembered, np.clip(old_share, _LEAST_REHEARSED, _MOST_REHEARSED)
        first, which = distinct(learned)
        counts = np.bincount(which) ** _RECIPE.repetition
        benign = self._old.model.manifest.kinds.index(BENIGN)
        labels = np.concatenate([kept.labels, np.full(len(first), benign)])
        rehearsed = np.full(len(kept.labels), share / self._is_benign(kept.labels).sum())
        weights = np.concatenate([rehearsed, counts * (1 - share) / counts.sum()])
        sentences = np.concatenate([kept.sentences, learned[first]])
        return Lessons(self._old.model.tokenizer, sentences, labels, self._is_benign(labels), weights, 0)

    def _is_benign(self, labels: np.ndarray) -> np.ndarray:
        return (np.array(self._old.model.manifest.kinds) == BENIGN)[labels]


def _sample(pieces: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """An even sample of the flows, in bounded memory."""
    random, kept = np.random.default_rng(0), list[pl.DataFrame]()
    for piece in pieces:
        rows = piece.select("start", *SiteTraining.COLUMNS).drop_nulls("sentence")
        drawn = rows.with_columns(lot=random.random(rows.height))
        kept = [pl.concat([*kept, drawn]).sort("lot").head(_MOST_FLOWS)]
    return kept[0]


def _parted(flows: pl.DataFrame) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The sentences to learn, and by dialect those to calibrate on."""
    is_late = flows.select(is_held_out("start", "dialect")).to_series()
    sentences = flows["sentence"].to_numpy()
    return sentences[~is_late.to_numpy()], by_dialect(sentences[is_late.to_numpy()], flows["dialect"].filter(is_late))
