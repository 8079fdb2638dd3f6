"""The peer's side of a training or a loader: it takes a request as JSON, and prints its findings as JSON."""

import ctypes
import json
import os
import sys
import time
from pathlib import Path

import torch
from cases import CASES, LEARNING_RATE
from peer_data import Crops, endless_batches
from peer_models import make_peer
from torch.utils._pytree import tree_map


class Training:
    def __init__(self, request):
        self.case, self.device, self.window = CASES[request["case"]], request["device"], request["window"]
        self.model, self.dataset, self.loss_of, self.fixed_parts = make_peer(
            self.case, Path(request["data"]) / self.case.data
        )
        torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True

    def steps(self, count, channels_last, workers):
        """The time and the loss after each window of steps."""
        layout = torch.channels_last if channels_last else torch.contiguous_format
        self.model.to(self.device, memory_format=layout).train()
        optimizer = torch.optim.AdamW(self.model.parameters(), LEARNING_RATE, fused=True)
        mean, deviation = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=self.device).view(
            2, 3, 1, 1
        )
        batches, readings = endless_batches(self.dataset, self.case.batch, workers, self.device), []
        for step in range(1, count * self.window + 1):
            images, targets = tree_map(lambda tensor: tensor.to(self.device, non_blocking=True), next(batches))
            with torch.autocast(self.device, torch.bfloat16, enabled=self.device != "cpu"):
                loss = self.loss_of(images.contiguous(memory_format=layout).float().sub_(mean).div_(deviation), targets)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            if step % self.window == 0:
                value = loss.item()
                readings.append((time.time(), value))
        return readings


def tune(request):
    """Saves the weights for Fovea, and finds the faster layout and then the best number of workers."""
    training = Training(request)
    torch.save(training.model.state_dict(), request["weights"])

    def seconds(channels_last, workers):
        readings = training.steps(3, channels_last, workers)
        return readings[-1][0] - readings[0][0]

    by_layout = {layout: seconds(layout, 1) for layout in (False, True)}
    channels_last = min(by_layout, key=by_layout.get)
    by_workers = {1: by_layout[channels_last]} | {
        count: seconds(channels_last, count) for count in {0, request["cpus"] // 2, request["cpus"]} - {1}
    }
    return {"channels_last": channels_last, "workers": min(by_workers, key=by_workers.get)}


def vectorise_compiled_code():
    """conda-forge's PyTorch keeps SLEEF apart, and without it torch.compile falls back to scalar loops unsaid."""
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    for library in Path(sys.prefix).glob("lib/libsleef.so"):
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        os.environ["LD_PRELOAD"] = str(library)  # for the process in which it tries an instruction set
    assert pick_vec_isa(), "it cannot vectorise here"


def train(request):
    training = Training(request)
    if request.get("compile"):
        if request["device"] == "cpu":
            vectorise_compiled_code()
        for part in training.fixed_parts:
            part.compile()
    return training.steps(request["windows"], request["channels_last"], request["workers"])


def load(request):
    """Images per second in each round, for each decoder and worker count."""
    rates = {}
    for decoder in ("pillow", "torchvision"):
        for workers in (request["cpus"], 2 * request["cpus"]):
            batches = endless_batches(Crops(Path(request["folder"]), (224, 224), decoder), 32, workers)
            rounds = []
            for _ in range(1 + request["rounds"]):
                start = time.monotonic()
                rounds.append(sum(len(next(batches)[0]) for _ in range(24)) / (time.monotonic() - start))
            rates[f"{decoder}, {workers} workers"] = rounds[1:]
            del batches
    return rates


if __name__ == "__main__":
    given = json.loads(sys.argv[1])
    print(json.dumps({"tune": tune, "train": train, "load": load}[given["work"]](given)))
