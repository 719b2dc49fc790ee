"""Exports a model's whole pipeline to ONNX: `python -m lorelog_sinks.encoder.export MODEL FOLDER`.

The last line of output names the cause of a failure.
"""

import json
import os
import shutil
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, Literal

import msgspec
import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from lorelog_schemas.errors import Halt
from lorelog_sinks.encoder.onnx_encoder import MANIFEST, TOKENIZER, Manifest, OnnxEncoder, Side
from lorelog_sinks.encoder.probes import PROBES
from lorelog_sinks.encoder.torch_encoder import TorchEncoder

MEAN_COSINE = 0.99
WORST_COSINE = 0.97
Precision = Literal["int8", "fp32"]


class Pipeline(torch.nn.Module):  # type: ignore[misc]
    """Every module of a model, from padded tokens to one vector a text."""

    def __init__(self, original: TorchEncoder, task: str) -> None:
        super().__init__()
        self.pipeline = original.pipeline
        self.task = task
        self.example = self.pipeline.preprocess(list(PROBES[:3]), prompt=original.prompts[task], task=task)

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        if _is_static(self.pipeline):
            return self._forward_static(input_ids, attention_mask)
        features = {**self.example, "input_ids": input_ids, "attention_mask": attention_mask}
        if "token_type_ids" in features:
            features["token_type_ids"] = torch.zeros_like(input_ids)
        return self.pipeline(features, task=self.task)["sentence_embedding"][:, : self.pipeline.truncate_dim]

    def _forward_static(self, input_ids: Any, attention_mask: Any) -> Any:
        table, *modules = self.pipeline
        mask = attention_mask.unsqueeze(-1).float()
        tokens = torch.nn.functional.embedding(input_ids, table.embedding.weight)
        features = {"sentence_embedding": (tokens * mask).sum(1) / mask.sum(1).clamp(min=1)}
        for module in modules:
            features = module(features)
        return features["sentence_embedding"][:, : self.pipeline.truncate_dim]


def export(model: str, folder: Path) -> None:
    """Leaves the int8 graph in the folder if it agrees with the original, else the fp32 one."""
    original = TorchEncoder(model, "cpu")
    _save_tokenizer(original, folder / TOKENIZER)
    for task in {"document", _query_task(original)}:
        _trace(original, task, folder / _graph("fp32", task))
        quantize(folder / _graph("fp32", task), folder / _graph("int8", task))
    if _agrees(original, folder, "int8"):
        shutil.rmtree(folder / "fp32")
    elif _agrees(original, folder, "fp32"):
        shutil.rmtree(folder / "int8")
    else:
        raise Halt("its ONNX export gives other vectors than the model does. Choose another model, or use a GPU.")


def _is_static(pipeline: Any) -> bool:
    return isinstance(getattr(pipeline[0], "embedding", None), torch.nn.EmbeddingBag)


def _query_task(original: TorchEncoder) -> str:
    """Queries need a graph of their own if they take another route, or the prompt is left out of the pooling."""
    modules = original.pipeline.modules()
    differs = any(hasattr(module, "sub_modules") or not getattr(module, "include_prompt", True) for module in modules)
    return "query" if differs else "document"


def _graph(precision: Precision, task: str) -> str:
    return f"{precision}/{task}/model.onnx"


def _save_tokenizer(original: TorchEncoder, path: Path) -> None:
    static = _is_static(original.pipeline)
    tokenizer = original.pipeline.tokenizer
    description = json.loads((tokenizer if static else tokenizer.backend_tokenizer).to_str())
    description["padding"] = None
    description["truncation"] = {
        "direction": "Right",
        "max_length": original.max_tokens,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    if static:
        description["post_processor"] = None
    path.write_bytes(msgspec.json.encode(description))


def _trace(original: TorchEncoder, task: str, path: Path) -> None:
    path.parent.mkdir(parents=True)
    # The example is padded, or the trace would take the path that ignores the mask.
    mask = torch.ones((2, min(48, original.max_tokens)), dtype=torch.int64)
    mask[1, -2:] = 0
    axes = {0: "batch", 1: "tokens"}
    with torch.no_grad():
        torch.onnx.export(
            Pipeline(original, task).eval(),
            (torch.full_like(mask, 5), mask),
            str(path),
            input_names=["input_ids", "attention_mask"],
            output_names=["vectors"],
            dynamic_axes={"input_ids": axes, "attention_mask": axes, "vectors": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )


def quantize(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True)
    quantize_dynamic(
        source,
        target,
        op_types_to_quantize=["MatMul", "Gather"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,  # Full-range weights overflow on processors without VNNI, where this export may run later.
        use_external_data_format=True,  # Such weights are mapped, not read, and processes share them.
    )


def _agrees(original: TorchEncoder, folder: Path, precision: Precision) -> bool:
    manifest = Manifest(
        fingerprint=original.fingerprint,
        dimensions=original.dimensions,
        max_tokens=original.max_tokens,
        pad_id=getattr(original.pipeline.tokenizer, "pad_token_id", None) or 0,
        precision=precision,
        document=Side(_graph(precision, "document"), original.prompts["document"]),
        query=Side(_graph(precision, _query_task(original)), original.prompts["query"]),
    )
    (folder / MANIFEST).write_bytes(msgspec.json.encode(manifest))
    copy = OnnxEncoder(original.model, folder, threads=1)
    documents = (copy.encode(PROBES) * original.encode(PROBES)).sum(axis=1)
    queries = np.array([copy.encode_query(text) @ original.encode_query(text) for text in PROBES])
    return all(cosines.mean() >= MEAN_COSINE and cosines.min() >= WORST_COSINE for cosines in (documents, queries))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
    cause = str(error) if kind is Halt else f"the export failed with {kind.__name__}: {error}"
    print("\n" + " ".join(cause.split())[:600], file=sys.stderr, flush=True)
    os._exit(1)  # Libraries print more as they shut down.


def run_as_child(work: Callable[[str, Path], None]) -> None:
    sys.excepthook = _report
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work(sys.argv[1], Path(sys.argv[2]))


if __name__ == "__main__":
    run_as_child(export)
