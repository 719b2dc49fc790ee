"""Chooses between CPU and GPU."""

import ctypes

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings


def uses_gpu(settings: Settings) -> bool:
    if settings.embedding_device == "cpu":
        return False
    usable = _driver_installed() and _torch_sees_gpu()
    if settings.embedding_device == "cuda" and not usable:
        raise Halt(
            "LORELOG_EMBEDDING_DEVICE is cuda, but no usable GPU was found. "
            "Install the NVIDIA driver and a CUDA build of PyTorch, or set it to auto."
        )
    return usable


def _driver_installed() -> bool:
    """Spares machines without a GPU the seconds and memory that importing torch costs."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _torch_sees_gpu() -> bool:
    import torch

    return bool(torch.cuda.is_available())
