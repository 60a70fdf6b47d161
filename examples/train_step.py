"""Models for `everycall trace record`. Each function returns (model, inputs).

everycall trace record examples/train_step.py:inference examples/train_step.py:training
"""

import torch
from torch import nn


def inference():
    model = nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 10))
    return model, torch.randn(128, 256)


def training():
    """The model may be any callable, so it can be a whole training step."""
    model, batch = inference()
    optimizer = torch.optim.Adam(model.parameters())

    def step(features, labels):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(features), labels).backward()
        optimizer.step()

    return step, (batch, torch.randint(10, (128,)))
