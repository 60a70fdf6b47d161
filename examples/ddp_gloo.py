"""Record two ranks of data-parallel training on this machine's CPU. Needs only torch.

    python examples/ddp_gloo.py log
    everycall trace view log

It writes two runs that differ in how gradients are bucketed, so that there is something to compare:
small buckets are reduced while the backward pass goes on, and one large bucket only after it.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

RANKS = 2
BUCKET_MIB = {"small_buckets": 1, "one_bucket": 100}


def network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(4),
        nn.Flatten(),
        nn.Linear(1024, 512),
        nn.ReLU(),
        nn.Linear(512, 512),
        nn.ReLU(),
        nn.Linear(512, 10),
    )


def train(rank: int, folder: Path, bucket_mib: int) -> None:
    model = nn.parallel.DistributedDataParallel(network(), bucket_cap_mb=bucket_mib)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images, labels = torch.randn(64, 3, 32, 32), torch.randint(10, (64,))
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=1, warmup=1, active=3, repeat=1),
        on_trace_ready=torch.profiler.tensorboard_trace_handler(str(folder), f"rank{rank}"),
        record_shapes=True,  # gives each collective's size
        with_stack=True,  # gives the layers' names
    ) as profiler:
        for _ in range(5):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            profiler.step()


def run_rank(rank: int, log: Path, meeting_place: Path) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    dist.init_process_group("gloo", init_method=meeting_place.as_uri(), rank=rank, world_size=RANKS)
    for run, bucket_mib in BUCKET_MIB.items():
        train(rank, log / run, bucket_mib)
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path, help="the folder to write the runs into")
    log = parser.parse_args().log
    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.start_processes(
            run_rank, args=(log, Path(scratch, "store")), nprocs=RANKS, start_method="fork"
        )
    print(f"Now run: everycall trace view {log}")
