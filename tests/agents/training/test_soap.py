"""The league's optimiser."""

import pytest
import torch

from maumau_agents.training.ppo.model import restore_torch, save_torch
from maumau_agents.training.ppo.soap import LONGEST_SIDE, Soap


def descend(optimiser, loss, steps):
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / steps)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    return loss().item()


def regression():
    """Its inputs are strongly correlated."""
    generator = torch.Generator().manual_seed(0)
    axes, _ = torch.linalg.qr(torch.randn(16, 16, generator=generator))
    inputs = torch.randn(256, 16, generator=generator) * torch.logspace(1, -1, 16) @ axes
    targets = inputs @ torch.randn(16, 8, generator=generator)
    model = torch.nn.ParameterList([torch.zeros(16, 8), torch.ones(8)])
    return model, lambda: (inputs @ model[0] + model[1] - targets).square().mean()


def test_it_fits_correlated_inputs_far_better_than_adam():
    losses = {}
    for kind in Soap, torch.optim.Adam:
        model, loss = regression()
        losses[kind] = descend(kind(model.parameters()), loss, 300)
    assert losses[Soap] < losses[torch.optim.Adam] / 10


def test_a_restored_one_goes_on_alike():
    (model, loss), (twin, twins_loss) = regression(), regression()
    optimiser, restored = Soap(model.parameters()), Soap(twin.parameters())
    descend(optimiser, loss, 20)
    restore_torch(twin, restored, save_torch(model, optimiser))
    before = twins_loss().item()
    descend(optimiser, loss, 20)
    assert descend(restored, twins_loss, 20) < before
    assert torch.equal(model[0], twin[0])


def test_it_takes_weights_of_any_shape_and_those_without_a_gradient():
    shapes = (), (3,), (3, 2), (3, 2, 2), (LONGEST_SIDE + 1, 2)
    *weights, unused, idle = (
        torch.ones(shape, requires_grad=True) for shape in (*shapes, 2, (2, 2))
    )

    def loss():
        return sum(each.square().mean() for each in weights) + 0 * idle.sum()

    assert descend(Soap([*weights, unused, idle]), loss, 200) < 0.01
    assert (unused == 1).all() and (idle == 1).all()


@pytest.mark.parametrize("precision", [torch.float64, torch.bfloat16])
def test_it_takes_weights_of_another_precision(precision):
    weight = torch.ones(3, 2, dtype=precision, requires_grad=True)
    assert descend(Soap([weight]), lambda: weight.square().mean(), 200) < 0.01
