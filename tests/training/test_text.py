import polars as pl
import pytest
import transformers

import wirelex
from tests.labelled import flows
from wirelex.errors import WirelexError
from wirelex.models.text import as_sentences
from wirelex.training.text import TextMethod, _own_tokenizer


def test_flows_as_text():
    rows = pl.DataFrame({"dst_port": [53, None], "duration": [0.0, float("inf")], "fwd_bytes": [1023.0, None]})
    assert as_sentences(rows, rows.columns, ["dst_port"], raw=False).to_list() == ["0 40 dst port 53", "? ? dst port ?"]
    assert as_sentences(rows, rows.columns, ["dst_port"], raw=True).to_list() == [
        "0 1023 dst port 53",
        "? ? dst port ?",
    ]


def test_our_own_tokenizer_can_spell_any_number():
    tokens = _own_tokenizer(pl.Series(["port 80"])).encode("port 80 1234567.5 ?").tokens
    assert tokens == ["[CLS]", "port", "80", "123", "##456", "##7", ".", "5", "?"]


def test_an_encoder_from_a_folder_is_trained_saved_and_used(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "?", *map(str, range(100))]
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(tmp_path / "encoder")
    size = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.set_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **size)).save_pretrained(tmp_path / "encoder")
    path = tmp_path / "model.wlx"
    model = wirelex.train(flows(), path, method=f"hf:{tmp_path / 'encoder'}")
    assert model.manifest.method == "hf:encoder"  # a model is shared; its maker's paths are not
    others = flows(seed=1)
    assert (wirelex.score(others, model=path)["predicted"] == others["Label"]).mean() > 0.9
    assert wirelex.detect(others, model=path).ledger.flows == len(others)


def test_a_folder_without_an_encoder_is_refused(tmp_path):
    with pytest.raises(WirelexError, match="cannot be used"):
        TextMethod("hf:x", str(tmp_path), raw=False)
