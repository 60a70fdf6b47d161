"""Attention written out by hand, which Inductor fuses only when the shapes are static.

everycall passes record examples/attention.py:build --compiler torch --run static
everycall passes record examples/attention.py:build --compiler torch --run dynamic --dynamic
everycall passes compare result/passes static dynamic
"""

import math

import torch


def attention(query, key, value):
    scores = query @ key.transpose(-2, -1) / math.sqrt(query.shape[-1])
    return scores.softmax(dim=-1) @ value


def build():
    batch, heads, tokens, width = 2, 4, 16, 32
    return attention, [torch.randn(batch, heads, tokens, width) for _ in range(3)]
