"""A model at a site whose baseline has its own masked-word network."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from wirelex.models.bert import Bert
from wirelex.models.calibration import POOLED
from wirelex.models.model import Model
from wirelex.schema.incidents import Word

SITE = "site"  # where a manifest's `training` has the progress


@dataclass(frozen=True)
class Progress:
    """What the last run of pre-training at the site did. The losses are means over held-out flows, in nats."""

    flows: int
    loss_before: float
    loss_after: float

    @classmethod
    def of(cls, site: Bert) -> Self:
        fields = site.manifest.training[SITE]
        return cls(int(fields["flows"]), float(fields["loss_before"]), float(fields["loss_after"]))


class SiteModel(Model):
    """Classes and verdicts are the classifier's, untouched. Surprise and the expected words are the site's.

    The site's network speaks only for the dialects that it was calibrated on.
    """

    def __init__(self, classifier: Model, site: Bert) -> None:
        theirs = site.manifest.calibration
        calibration = {
            dialect: replace(own, tails=(own.tails[0], *theirs.get(dialect, theirs[POOLED]).tails[1:]))
            for dialect, own in classifier.manifest.calibration.items()
        }
        columns = tuple(dict.fromkeys((*classifier.columns, *site.columns)))
        super().__init__(replace(classifier.manifest, columns=columns, calibration=calibration), {})
        self._classifier, self._site = classifier, site

    def probabilities(self, flows: pl.DataFrame) -> np.ndarray:
        return self._classifier.probabilities(flows)

    def suspects(self, flows: pl.DataFrame) -> np.ndarray:
        return self._classifier.suspects(flows)

    def novelty(self, flows: pl.DataFrame) -> np.ndarray:
        return self._site.novelty(flows)

    def combine(self, rarities: np.ndarray) -> np.ndarray:
        return self._site.combine(rarities)

    def score(self, flows: pl.DataFrame) -> pl.DataFrame:
        known, others, order = self._parted(flows)
        return pl.concat([super().score(known), self._classifier.score(others)])[order]

    def explain(self, flows: pl.DataFrame) -> list[tuple[Word, ...]]:
        known, others, order = self._parted(flows)
        parts = ((self._site, known), (self._classifier, others))
        told = [words for model, rows in parts if rows.height for words in model.explain(rows)]
        return [told[place] for place in order]

    def _parted(self, flows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, np.ndarray]:
        """The rows of the site's dialects, the others, and where each row went."""
        flows = self.completed(flows)
        is_known = flows["dialect"].cast(pl.String).is_in(list(self._site.manifest.calibration)).fill_null(False)
        order = np.argsort(~is_known.to_numpy(), kind="stable").argsort()
        return flows.filter(is_known), flows.filter(~is_known), order


def at_site(classifier: Model, site: Bert | None) -> Model:
    return SiteModel(classifier, site) if site and classifier.reads_flows else classifier
