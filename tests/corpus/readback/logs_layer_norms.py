"""Every step reads each small tensor's norm and peak back, one by one. Fixed: once, at the end."""

import torch
from training import FIXED, Trainer, measure

trainer = Trainer(rows=32768)
watched = [torch.randn(4096, device="cuda") for _ in range(60)]
log = []


def step(_):
    trainer.step()
    for tensor in watched:
        norm, peak = tensor.norm(), tensor.abs().max()
        log.append(norm if FIXED else norm.item())  # planted: readback
        log.append(peak if FIXED else peak.item())  # also: readback


measure(step, 60)
