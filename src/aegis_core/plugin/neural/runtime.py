"""Whether torch is there, and where it should compute."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from aegis_core.errors import AegisError, Unavailable

if TYPE_CHECKING:
    import torch


def require_torch() -> None:
    if find_spec("torch") is None:
        raise Unavailable("torch is not installed; install the extra: aegis-ids[neural]")


def choose_device(name: str) -> "torch.device":
    """`auto` is a CUDA GPU if there is one, and otherwise the CPU."""
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    elif name != "cpu" and int(name.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise AegisError(f"torch finds no GPU named {name}; set device to auto or cpu")
    return torch.device(name)
