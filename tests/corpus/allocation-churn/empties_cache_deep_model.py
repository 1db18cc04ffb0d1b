"""A deep, narrow network gives PyTorch's cache back after every step. Fixed: it keeps it."""

import torch
from training import FIXED, measure

blocks = [(torch.nn.Linear(1024, 1024), torch.nn.LayerNorm(1024)) for _ in range(24)]
model = torch.nn.Sequential(*sum(blocks, ())).to("cuda", torch.bfloat16)
inputs = torch.randn(8192, 1024, device="cuda", dtype=torch.bfloat16)


def step(_):
    model(inputs).mean().backward()  # also: allocation-churn
    model.zero_grad()
    if not FIXED:
        torch.cuda.empty_cache()  # planted: allocation-churn


measure(step, 30)
