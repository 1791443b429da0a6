"""This module joins the processes that train together: one, or under torchrun one for each GPU."""

import os

import torch
from torch import distributed, nn

from engines.errors import RailedgeError


class ProcessGroup:
    """A process group is this process's place in PyTorch's distributed training. Rank 0 prints and writes for all."""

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
        """Tell whether the CPU has bfloat16, which halves the time of plain convolutions. Emulating it is slower."""
        return self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    def wrap(self, network: nn.Module) -> nn.Module:
        """Return the network, with its gradients averaged over the processes."""
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network

    def mean(self, value: float) -> float:
        """Average a value over the processes, so that all take the same decision. Each of them must call this."""
        if self.size == 1:
            return value
        total = torch.tensor(value, device=self.device)
        distributed.all_reduce(total)
        return total.item() / self.size

    def close(self) -> None:
        """Leave the group, after which rank 0 goes on alone."""
        if self.size > 1:
            distributed.destroy_process_group()
