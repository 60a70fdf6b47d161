"""Record four ranks of data-parallel training, some of which are slow. Needs only torch.

    python examples/ddp_straggler.py log data:2 forward:1:2,4,6 data:0+optimizer:3 none
    everycall trace summary log

Each PHASE:RANK is a run in which that rank sleeps in that phase of every step. PHASE:RANK:STEPS
sleeps only in those steps, of which the first recorded is 2. A `+` joins several delays in one run.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

RANKS = 4
BATCH = 32


def train(file: Path, run: str, options: argparse.Namespace) -> None:
    def pause(phase: str) -> None:
        for delay in (text.replace(",", ":").split(":") for text in run.split("+")):
            is_due = not delay[2:] or str(profiler.step_num) in delay[2:]
            if delay[:2] == [phase, str(dist.get_rank())] and is_due:
                time.sleep(options.ms / 1000)

    def collate(samples: list[torch.Tensor]) -> torch.Tensor:
        pause("data")
        return torch.stack(samples)

    layers = [nn.Linear(64, options.width), nn.ReLU(), nn.Linear(options.width, 64)]
    network = nn.Sequential(*layers, *[nn.BatchNorm1d(64)] * options.batch_norm)
    network.register_forward_pre_hook(lambda *_: pause("forward"))
    model = nn.parallel.DistributedDataParallel(network, bucket_cap_mb=1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    optimizer.register_step_pre_hook(lambda *_: pause("optimizer"))
    samples = list(torch.randn(BATCH * (2 + options.steps), 64))
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=1, warmup=1, active=options.steps, repeat=1),
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(str(file)),
        record_shapes=True,
    ) as profiler:
        for batch in torch.utils.data.DataLoader(samples, BATCH, collate_fn=collate):
            optimizer.zero_grad()
            nn.functional.mse_loss(model(batch), batch).backward()
            optimizer.step()
            profiler.step()


def run_rank(rank: int, options: argparse.Namespace, meeting_place: Path) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=meeting_place.as_uri(), rank=rank, world_size=RANKS)
    for run in options.runs:
        folder = options.log / run.replace(":", "_")
        folder.mkdir(parents=True, exist_ok=True)
        train(folder / f"trace_rank{rank}.json", run, options)
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path, help="the folder to write the runs into")
    parser.add_argument("runs", nargs="+", metavar="PHASE:RANK", help="or any word, for no delay")
    parser.add_argument("--ms", type=float, default=100, help="how long a slow rank sleeps")
    parser.add_argument("--steps", type=int, default=5, help="how many steps to record")
    parser.add_argument("--width", type=int, default=256, help="of the hidden layer")
    parser.add_argument("--batch-norm", action="store_true", help="adds a broadcast to each step")
    options = parser.parse_args()
    # The profiler and DDP import this on first use. Here that happens once, and not in each rank.
    import torch._inductor.config

    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.start_processes(
            run_rank, args=(options, Path(scratch, "store")), nprocs=RANKS, start_method="fork"
        )
    print(f"Now run: everycall trace summary {options.log}")
