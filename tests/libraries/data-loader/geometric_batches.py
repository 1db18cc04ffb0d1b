"""Classifies small graphs with PyTorch Geometric, whose loader joins them into batches."""

import torch
from timing import FIXED, measure
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GraphSAGE, global_mean_pool

BATCH = 256
graphs = [
    Data(torch.rand(30, 32), torch.randint(30, (2, 90)), y=torch.randint(4, (1,)))
    for _ in range(40 * BATCH)
]
workers = {"num_workers": 2, "persistent_workers": True} if FIXED else {}
loader = DataLoader(graphs, BATCH, shuffle=True, **workers)
model = GraphSAGE(32, 128, 3, 4).cuda()
optimizer = torch.optim.Adam(model.parameters())


def train_epoch():
    for batch in loader:  # planted: data-loader
        batch = batch.to("cuda")
        scores = global_mean_pool(model(batch.x, batch.edge_index), batch.batch, BATCH)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores, batch.y).backward()
        optimizer.step()


train_epoch()
measure(lambda: [train_epoch() for _ in range(2)], torch.cuda.synchronize)
