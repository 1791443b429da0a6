"""The processes that train together: one, or under torchrun one for each GPU."""

import os

import torch
from torch import distributed, nn

from engines.errors import RailedgeError


class Team:
    def __init__(self, device: str = "auto") -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise RailedgeError("PyTorch finds no CUDA GPU here. Check the driver, or use --device cpu.")
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        on_gpu = device != "cpu" and torch.cuda.is_available()
        self.device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpu else "cpu")
        if on_gpu:
            torch.cuda.set_device(self.device)
        if self.size > 1:
            distributed.init_process_group("nccl" if on_gpu else "gloo")

    @property
    def has_bfloat16(self) -> bool:
        """In hardware, where it halves the time of plain convolutions. Emulated, it is slower than float."""
        return self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    def together(self, network: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network

    def mean(self, value: float) -> float:
        """The same for all, so that all take the same decision."""
        if self.size == 1:
            return value
        total = torch.tensor(value, device=self.device)
        distributed.all_reduce(total)
        return total.item() / self.size

    def part(self) -> None:
        """The leader goes on alone."""
        if self.size > 1:
            distributed.destroy_process_group()
