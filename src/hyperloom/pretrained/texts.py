"""One vector for each text."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import torch

from hyperloom.pretrained.hub import Checkpoint

_MOST_TOKENS, _MOST_CHARACTERS = 512, 20_000


class TextEncoder:
    """The mean of a text's token vectors, or the first one where the model's folder asks for it."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        network = checkpoint.network()
        network = network.get_encoder() if network.config.is_encoder_decoder else network
        # A model of both texts and pictures, such as CLIP, has a part for each.
        self._network, self._device = getattr(network, "text_model", network).to(device), device
        self._tokenizer = tokenizer = checkpoint.load("AutoTokenizer", padding_side="right")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        self._length = min(
            _setting(checkpoint, "sentence_bert_config.json", "max_seq_length") or _MOST_TOKENS,
            getattr(self._network.config, "max_position_embeddings", _MOST_TOKENS),
            tokenizer.model_max_length,
        )
        self._first = _setting(checkpoint, "1_Pooling/config.json", "pooling_mode_cls_token")

    @staticmethod
    def key(text: str) -> bytes:
        return hashlib.sha256(text.encode(errors="replace")).digest()

    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        batch = self._tokenizer(
            [text[:_MOST_CHARACTERS].encode(errors="replace").decode() for text in texts],
            padding=True,
            truncation=True,
            max_length=self._length,
            return_tensors="pt",
        ).to(self._device)
        mask = batch["attention_mask"]
        tokens = self._network(input_ids=batch["input_ids"], attention_mask=mask).last_hidden_state
        if self._first:
            return tokens[:, 0]
        return (tokens * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


def _setting(checkpoint: Checkpoint, file: str, key: str) -> Any:
    """Return a setting from one of the files that sentence-transformers adds, or None."""
    path = checkpoint.folder / file
    return json.loads(path.read_bytes()).get(key) if path.is_file() else None
