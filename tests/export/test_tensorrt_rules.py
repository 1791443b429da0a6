import onnx
import pytest
import torch

from edge.model.bundle import Bundle
from export.from_run import to_onnx
from export.tensorrt_rules import tensorrt_problems
from training.trunks import Trunk, input_spec


def starter(kind):
    return onnx.load_from_string(Bundle().trunk(kind))


@pytest.mark.parametrize("kind", ["fp32", "int8-symmetric"])
def test_the_starters_gpu_graphs_keep_the_rules(kind):
    assert tensorrt_problems(starter(kind)) == []


def test_every_convolution_of_the_symmetric_graph_is_quantised():
    nodes = starter("int8-symmetric").graph.node
    dequantised = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    assert all(set(node.input[:2]) <= dequantised for node in nodes if node.op_type == "Conv")


def test_the_cpus_graph_is_recognised_as_unfit():
    problems = " ".join(tensorrt_problems(starter("int8")))
    assert "uint8" in problems and "zero point" in problems and "bias" in problems


def test_an_operator_that_it_lacks_is_named():
    class Reciprocal(torch.nn.Module):
        def forward(self, x):
            return x.reciprocal()

    graph = to_onnx(Trunk([Reciprocal()], 1, False), input_spec("rail-s", (32, 32), grey=True))
    assert tensorrt_problems(graph) == ["it uses the operator Reciprocal"]
