"""A perceptron in torch, with the fastest products that its device has."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...players.networks.sparse import Layers, Perceptron, padded, product

CPU = torch.device("cpu")


class TorchPerceptron(nn.Sequential):
    def __init__(self, layers: Layers) -> None:
        modules: list[nn.Module] = []
        for weight, bias in layers:
            linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")  # Draws no numbers.
            linear.weight = nn.Parameter(torch.tensor(weight))
            linear.bias = nn.Parameter(torch.tensor(bias))
            modules += [linear, nn.ReLU(inplace=True)]
        super().__init__(*modules[:-1])

    def forward(self, inputs: Tensor, head: nn.Module | None = None) -> Any:
        """A `head` is a further last layer, whose outputs follow its own."""
        parameters: list[Tensor] = [*self.parameters()]
        if head is not None:
            parameters[-2:] = map(torch.cat, zip(parameters[-2:], head.parameters(), strict=True))
        # Our sparse products have one thread, and full width.
        if inputs.device != CPU or torch.is_autocast_enabled("cpu") or torch.get_num_threads() > 2:
            for at in range(0, len(parameters), 2):
                inputs = nn.functional.linear(
                    inputs.relu_() if at else inputs, *parameters[at:][:2]
                )
            return inputs
        if torch.is_grad_enabled():
            return _SparsePass.apply(inputs, *parameters)  # type: ignore[no-untyped-call]
        return torch.from_numpy(Perceptron(_layers(*parameters))(inputs.numpy()))


def _layers(*parameters: Tensor) -> Layers:
    arrays = [parameter.detach().numpy() for parameter in parameters]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


class _SparsePass(torch.autograd.Function):
    """A silent unit passes no gradient either, so both products of the way back are sparse too."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, *parameters: Tensor) -> Tensor:
        context.layers = _layers(*parameters)
        *context.inputs, outputs = Perceptron(context.layers).activations(inputs.numpy())
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gradient, of_parameters = of_outputs[0].numpy(), list[Tensor]()
        for depth, (weight, bias) in reversed(list(enumerate(context.layers))):
            inputs = context.inputs[depth]
            of_weight = product(inputs.T, padded(gradient), np.zeros_like(bias)).T.copy()
            of_parameters[:0] = torch.from_numpy(of_weight), torch.from_numpy(gradient).sum(0)
            if depth:
                gradient = product(gradient, padded(weight), np.zeros_like(weight[0]))
                gradient *= inputs > 0
        return None, *of_parameters
