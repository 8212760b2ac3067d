"""What makes training faster on the machine at hand."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's malloc.h


def half_type(device: torch.device) -> torch.dtype | None:
    """None on a CPU without bfloat16 instructions: emulating them is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def mixed_precision(device: torch.device) -> torch.autocast:
    half = half_type(device)
    return torch.autocast(device.type, half, enabled=half is not None)


def loss_scaler(device: torch.device) -> torch.GradScaler:
    return torch.GradScaler(device.type, enabled=half_type(device) == torch.float16)


@contextmanager
def repeatable() -> Iterator[None]:
    """Some of cuDNN's convolutions add up gradients in whichever order their threads finish."""
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
        yield


@contextmanager
def memory_kept() -> Iterator[None]:
    """glibc returns each large tensor's pages to the kernel, and every step would fault a gigabyte back in."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_MAX, 2**16)
        libc.mallopt(M_TRIM_THRESHOLD, 2**26)
        libc.malloc_trim(0)
