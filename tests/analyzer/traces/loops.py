"""Training loops as people write them, for `trace record` to profile under torch."""

import torch
from torch import nn


def _parts():
    model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 4))
    return model, (torch.randn(6, 8), torch.randn(6, 4))


def usual():
    model, inputs = _parts()
    criterion, optimizer = nn.SmoothL1Loss(), torch.optim.AdamW(model.parameters())

    def step(x, y):
        loss = criterion(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.item()

    return step, inputs


def by_hand():
    model, inputs = _parts()

    def step(x, y):
        ((model(x) - y) ** 2).mean().backward()
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.1 * weight.grad
                weight.grad = None

    return step, inputs


def closure():
    model, (x, y) = _parts()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def evaluate():
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()

    return lambda: optimizer.step(evaluate), ()


def accumulating():
    model, inputs = _parts()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def step(x, y):
        for _ in range(2):
            (nn.functional.l1_loss(model(x), y) / 2).backward()
        optimizer.step()

    return step, inputs


def inference():
    model, (x, _) = _parts()
    return torch.no_grad()(model), x


def quoted():
    def step(x):
        with torch.profiler.record_function('say "hi" to C:\\Users'):
            return x.sin()

    return step, torch.ones(3)
