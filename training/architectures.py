"""This module lists the trunks on offer. It imports no PyTorch, so that --help is instant."""

from dataclasses import dataclass

from edge.model.heads import DENSE, FOREST
from edge.model.votes import AVERAGE, MAJORITY
from training.heads import SOFTMAX

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Normalisation = tuple[tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True)
class SmallResNet:
    """This shape is a ResNet18 cut down. Plain convolutions suit the Nano's GPU; depthwise ones do not."""

    blocks_per_stage: int
    widths: tuple[int, ...]


@dataclass(frozen=True)
class Vgg:
    """This shape is one step of the ablation from VGG16 to VGG16-Rf."""

    separable: bool = False
    attention: bool = False
    fully_connected: bool = False  # VGG16's own two hidden layers, in place of the pooling


@dataclass(frozen=True)
class Architecture:
    """An architecture names a trunk's weights and shape, and the training settings that suit it."""

    weights: str  # timm's name, or for ShuffleNetV2, which timm lacks, torchvision's
    shape: SmallResNet | Vgg | None = None  # None: as published
    size: int = 224
    peak_rate: float = 1e-3
    epochs: int = 30
    head: str = FOREST
    vote: str = AVERAGE
    normalisation: Normalisation = IMAGENET
    least_size: int = 32
    is_mostly_depthwise: bool = False  # those layers are slower in bfloat16


def _vgg(shape: Vgg | None, head: str, vote: str = AVERAGE) -> Architecture:
    return Architecture("vgg16.tv_in1k", shape, peak_rate=2e-4, epochs=15, head=head, vote=vote)


_RESNET18, SHUFFLENET = "resnet18.a1_in1k", "shufflenet_v2_x1_0"
ARCHITECTURES = {
    "rail-s": Architecture(_RESNET18, SmallResNet(1, (32, 64, 128)), size=96, peak_rate=5e-3, epochs=60),
    "rail-m": Architecture(_RESNET18, SmallResNet(1, (64, 128, 256)), size=96, peak_rate=5e-3, epochs=60),
    "rail-l": Architecture(_RESNET18, SmallResNet(2, (64, 128, 256)), size=128, peak_rate=5e-3, epochs=60),
    "resnet18": Architecture(_RESNET18, size=128, peak_rate=2e-3, epochs=8),
    "vgg16-fc": _vgg(Vgg(fully_connected=True), SOFTMAX),
    "vgg16-dsc": _vgg(Vgg(separable=True, fully_connected=True), SOFTMAX),
    "vgg16-cbam": _vgg(Vgg(attention=True, fully_connected=True), SOFTMAX),
    "vgg16-dsc-cbam": _vgg(Vgg(separable=True, attention=True, fully_connected=True), SOFTMAX),
    "vgg16-gap-fc": _vgg(Vgg(separable=True, attention=True), DENSE),
    "vgg16-rf": _vgg(Vgg(separable=True, attention=True), FOREST, MAJORITY),
    "vgg16": _vgg(Vgg(), FOREST),
    "mobilenetv2": Architecture("mobilenetv2_100.ra_in1k", is_mostly_depthwise=True),
    "densenet121": Architecture("densenet121.ra_in1k"),
    "resnet50": Architecture("resnet50.a1_in1k"),
    "efficientnetb0": Architecture("efficientnet_b0.ra_in1k", is_mostly_depthwise=True),
    "inceptionv3": Architecture("inception_v3.tv_in1k", size=299, normalisation=((0.5,) * 3,) * 2, least_size=75),
    "resnet34": Architecture("resnet34.a1_in1k"),
    "shufflenetv2": Architecture(SHUFFLENET, is_mostly_depthwise=True),
}
FOR_RAIL_TILES, FOR_WHOLE_PICTURES = "rail-s", "resnet18"
