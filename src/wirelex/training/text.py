"""Fine-tunes a Hugging Face encoder, or trains a small one from nothing, on flows written as text."""

import logging
import math
from pathlib import Path
from typing import Any

import polars as pl
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from wirelex.errors import WirelexError
from wirelex.language.words import CATEGORIES
from wirelex.models.model import Model
from wirelex.models.text import GRAPH, TOKENIZER, TextEncoder, as_sentences
from wirelex.training.export import to_onnx
from wirelex.training.method import Method, Settings, Task

BATCH = 16
_MOST_TOKENS = 512
_SMALL_WEIGHTS, _FEWEST_SMALL_STEPS = 2_000_000, 150
_LARGEST_PARAMETERS = 500_000_000  # an ONNX file ends at 2 GB
_OWN: dict[str, Any] = {
    **{"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 2},
    **{"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0},
}

log = logging.getLogger("wirelex")


class TextMethod(Method):
    """`source` is a name on the Hugging Face Hub or a folder. Without one, the encoder is a BERT of our own size."""

    candidates: tuple[Settings, ...] = (
        {"epochs": 3, "most_steps": 1200, "rate_factor": 1},
        {"epochs": 3, "most_steps": 1200, "rate_factor": 0.3},
        {"epochs": 3, "most_steps": 1200, "rate_factor": 3},
        {"epochs": 6, "most_steps": 2400, "rate_factor": 1},
    )

    def __init__(self, name: str, source: str | None, *, raw: bool, pretrained: bool = True) -> None:
        self.name, self.source, self.raw, self.pretrained = name, source, raw, pretrained
        if source and source.startswith(("/", ".", "~")) and not Path(source).is_dir():
            raise self._unusable("there is no such folder")
        # Loading now makes a wrong name fail before any method has trained.
        encoder = self._encoder(classes=2, words=1)
        self.weights_a_token: int = encoder.num_parameters(exclude_embeddings=True)
        if source and pretrained:  # a folder's weights can change under the same name
            checksum = float(encoder.get_input_embeddings().weight.detach().double().sum())
            self.candidates = tuple({**settings, "embedding_sum": round(checksum, 4)} for settings in self.candidates)
        self._tokenizer = self._published_tokenizer() if source else None

    def learn(self, task: Task, settings: Settings) -> Model:
        torch.manual_seed(task.seed)
        rows = task.train.rows
        named = [
            name for name in task.columns if name in ("dst_port", *CATEGORIES) or not rows[name].dtype.is_numeric()
        ]
        steps = self.steps(rows.height, settings)
        drawn = torch.multinomial(torch.tensor(task.train.weights), steps * BATCH, replacement=True).numpy()
        sentences = as_sentences(rows[drawn], task.columns, named, raw=self.raw)
        tokenizer = self._tokenizer or _own_tokenizer(sentences)
        encoder = self._encoder(len(task.classes), tokenizer.get_vocab_size())
        # Small encoders learn at rates that would wreck a large one: about 7e-4 for BERT-tiny, 5e-5 for BERT-base.
        rate = settings["rate_factor"] * 0.45 / math.sqrt(self.weights_a_token)
        self._train(encoder, tokenizer, sentences, torch.tensor(task.train.labels[drawn]), rate)
        example = torch.tensor([tokenizer.encode(sentences[0]).ids] * 2)
        graph = to_onnx(_Logits(encoder.cpu()).eval(), {"tokens": example}, ["logits"], dynamic_axes=2)
        manifest = task.manifest(
            self._shared_name, "text", {**settings, "steps": steps, "named": named, "raw": self.raw}
        )
        return TextEncoder(manifest, {GRAPH: graph, TOKENIZER: tokenizer.to_str().encode()})

    @property
    def _shared_name(self) -> str:
        """A model is shared; its maker's paths are not."""
        if self.source and Path(self.source).is_dir():
            return self.name.replace(self.source, Path(self.source).resolve().name)
        return self.name

    def steps(self, rows: int, settings: Settings) -> int:
        """A small encoder needs many steps however few the rows are, and can afford them."""
        fewest = _FEWEST_SMALL_STEPS if self.weights_a_token < _SMALL_WEIGHTS else 1
        return min(settings["most_steps"], max(fewest, math.ceil(settings["epochs"] * rows / BATCH)))

    def _train(
        self, encoder: Any, tokenizer: Tokenizer, sentences: pl.Series, labels: torch.Tensor, rate: float
    ) -> None:
        device, steps = "cuda" if torch.cuda.is_available() else "cpu", len(sentences) // BATCH
        optimiser = torch.optim.AdamW(encoder.to(device).train().parameters(), rate, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
        tokenizer.enable_padding(pad_id=encoder.config.pad_token_id or 0)
        for step in range(steps):
            batch = slice(step * BATCH, (step + 1) * BATCH)
            encodings = tokenizer.encode_batch_fast(sentences[batch].to_list())
            if step == 0 and any(encoding.overflowing for encoding in encodings):
                log.warning("%s: a row is longer than the encoder reads, so its last columns are cut.", self.name)
            tokens = torch.tensor([encoding.ids for encoding in encodings], device=device)
            mask = torch.tensor([encoding.attention_mask for encoding in encodings], device=device)
            logits = encoder(input_ids=tokens, attention_mask=mask).logits
            loss = torch.nn.functional.cross_entropy(logits, labels[batch].to(device))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(encoder.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            if (step + 1) % math.ceil(steps / 5) == 0:
                log.info("  %s: step %d of %d, loss %.3f", self.name, step + 1, steps, loss.item())

    def _encoder(self, classes: int, words: int) -> Any:
        classifier = transformers.AutoModelForSequenceClassification
        if self.source is None:
            return classifier.from_config(
                transformers.AutoConfig.for_model("bert", vocab_size=words, num_labels=classes, **_OWN)
            )
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(self.source, num_labels=classes, trust_remote_code=False)
            config.attention_probs_dropout_prob = 0  # drawing its masks would take most of a processor's time
            options: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False}
            if self.pretrained:
                encoder = classifier.from_pretrained(
                    self.source, config=config, ignore_mismatched_sizes=True, **options
                )
            else:
                encoder = classifier.from_config(config, **options)
        except (OSError, ValueError) as error:
            raise self._unusable(str(error)) from error
        if config.is_encoder_decoder or encoder.can_generate() or not hasattr(encoder.base_model, "embeddings"):
            raise self._unusable("it is not an encoder")
        if encoder.num_parameters() > _LARGEST_PARAMETERS:
            raise self._unusable("it would not fit in a model file, which holds 2 GB")
        return encoder

    def _published_tokenizer(self) -> Tokenizer:
        try:
            published = transformers.AutoTokenizer.from_pretrained(self.source, trust_remote_code=False)
            config = transformers.AutoConfig.from_pretrained(str(self.source), trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise self._unusable(str(error)) from error
        if not hasattr(published, "backend_tokenizer") or len(published) <= len(published.all_special_tokens):
            raise self._unusable("it has no tokenizer")
        tokenizer: Tokenizer = published.backend_tokenizer
        # RoBERTa's positions start at 2.
        tokenizer.enable_truncation(min(_MOST_TOKENS, getattr(config, "max_position_embeddings", _MOST_TOKENS) - 2))
        return tokenizer

    def _unusable(self, cause: str) -> WirelexError:
        return WirelexError(
            f"hf:{self.source} cannot be used: {cause.strip().splitlines()[0].rstrip('.')}. "
            "Give the name of an encoder on the Hugging Face Hub, or a folder that holds one and its tokenizer."
        )


class _Logits(torch.nn.Module):
    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=tokens).logits


def _own_tokenizer(sentences: pl.Series) -> Tokenizer:
    """WordPiece over the commonest words and every piece of up to three digits, much as BERT's own cuts numbers."""
    words = sentences.str.extract_all(r"[^\W_]+").explode(empty_as_null=False).alias("word").value_counts()
    common = words.sort("count", "word", descending=[True, False])["word"].head(1000).to_list()
    digits = [f"{number:0{width}}" for width in (1, 2, 3) for number in range(10**width)]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", *"?.-+", *common, *digits, *(f"##{some}" for some in digits)])
    tokenizer = Tokenizer(models.WordPiece({piece: number for number, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(single="[CLS] $A", special_tokens=[("[CLS]", 2)])
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer
