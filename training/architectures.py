"""The trunks on offer. No PyTorch here, so that --help is instant."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """ResNet18's stem and first three stages. Plain convolutions suit the Nano's GPU; depthwise ones do not."""

    size: tuple[int, int]
    blocks_per_stage: int
    widths: tuple[int, int, int]


ARCHITECTURES = {
    "rail-s": Architecture((96, 96), 1, (32, 64, 128)),
    "rail-m": Architecture((96, 96), 1, (64, 128, 256)),
    "rail-l": Architecture((128, 128), 2, (64, 128, 256)),
}
DEFAULT_ARCHITECTURE = "rail-s"
DEFAULT_EPOCHS = 60
