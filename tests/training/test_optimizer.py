import pytest
import torch

from datumwise.training.optimizer import Muon


@pytest.mark.parametrize("shape", [(32, 48), (64, 32)])
def test_muon_takes_the_steps_of_pytorchs(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.full(shape, 0.01)) for _ in range(2))
    settings = {"lr": 0.1, "weight_decay": 0.5}
    optimizers = Muon([ours], settings), torch.optim.Muon([theirs], adjust_lr_fn="match_rms_adamw", **settings)
    for gradient in torch.randn(3, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.04 * theirs.norm()
