"""The softmax head is a dense head with no hidden layer."""

from training.heads.base import TrainedHead
from training.heads.dense import TrainedDense


class TrainedSoftmax(TrainedDense):
    """This head keeps the single linear layer that other heads only use for fine-tuning."""

    network = staticmethod(TrainedHead.network)


HEAD = TrainedSoftmax
