"""Runs a model with sentence-transformers: on a GPU, and as the reference that an export must agree with."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from lorelog_schemas.errors import Halt
from lorelog_sinks.encoder.batching import embed_distinct
from lorelog_sinks.vectors.interface import Vectors

LONGEST_WINDOW = 8192  # Some models state no limit at all.
BATCH_TOKENS = 16384
_MEANINGFUL_OPTIONS = ("pooling_mode", "include_prompt", "activation_function")


class TorchEncoder:
    def __init__(self, model: str, device: str) -> None:
        self.model = model
        self.pipeline = _load(model)
        self.max_tokens = int(min(self.pipeline.max_seq_length or LONGEST_WINDOW, LONGEST_WINDOW))
        if self.pipeline.max_seq_length != self.max_tokens and hasattr(self.pipeline[0], "auto_model"):
            self.pipeline.max_seq_length = self.max_tokens
        self.prompts = {
            "query": self._prompt("query"),
            "document": self._prompt("document", "passage", "corpus"),
        }
        self.dimensions = len(self.pipeline.encode_document("", show_progress_bar=False))
        self.fingerprint = self._fingerprint()
        self.pipeline.to(device)
        self._lock = threading.Lock()  # The pipeline reconfigures its tokenizer on each call.

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self._encode(self.pipeline.encode_document, self.prompts["document"], texts)

    def encode_query(self, text: str) -> Vectors:
        vector: Vectors = self._encode(self.pipeline.encode_query, self.prompts["query"], [text])[0]
        return vector

    def _encode(self, method: Callable[..., Vectors], prompt: str, texts: Sequence[str]) -> Vectors:
        def embed(part: list[str]) -> Vectors:
            with self._lock:
                batch_size = BATCH_TOKENS // self.max_tokens
                return method(part, prompt=prompt, batch_size=batch_size, show_progress_bar=False)

        return embed_distinct(texts, self.max_tokens, self.dimensions, embed)

    def _prompt(self, *names: str) -> str:
        prompts = (self.pipeline.prompts.get(name) for name in (*names, self.pipeline.default_prompt_name))
        return next(filter(None, prompts), "")

    def _fingerprint(self) -> str:
        """Made of values, not of files or parameter names, so that a saved copy of a model is the same model."""
        # No sentence model uses a backbone's pooler, and it is filled at random where the checkpoint has none.
        weights = sorted(
            hashlib.sha256(parameter.detach().contiguous().numpy()).hexdigest()
            for name, parameter in self.pipeline.named_parameters()
            if ".pooler." not in name
        )
        configs = [module.get_config_dict() for module in self.pipeline if hasattr(module, "get_config_dict")]
        options = [(name, str(config[name])) for config in configs for name in _MEANINGFUL_OPTIONS if name in config]
        identity = (weights, options, self.prompts, self.dimensions, self.max_tokens)
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:32]


def _load(model: str) -> Any:
    try:
        pipeline = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": torch.float32})
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split())[:400]
        raise Halt(f"{model} was not found or is no usable sentence-transformers model: {cause}") from error
    return pipeline.float().eval()
