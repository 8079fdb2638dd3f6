"""PyTorch's side of one case. It answers each line of its input with a line of JSON:

ready      once it has imported everything
eager      the figures from files and on a resident batch
compile    after compiling, which several of these processes do at once
compiled   the same figures as `eager`
"""

import contextlib
import itertools
import json
import os
import sys
import time

import numpy as np
import torch
import torchvision
from cases import LEARNING_RATE
from host import Host
from peer_data import CamVid, Crops, Objects, endless_batches
from peer_models import PassThrough
from PIL import Image, ImageDraw
from speed_cases import OBJECT_CLASSES, PIXEL_CLASSES, cases_for, seconds_per_timing, steps_per_window
from torch.utils._pytree import tree_map
from torchvision.models import detection

MIT_SHAPES = {
    "mit_b0": {},
    "mit_b5": {"depths": [3, 6, 40, 3], "hidden_sizes": [64, 128, 320, 512], "decoder_hidden_size": 768},
}


class DrawnObjects(Objects):
    """Pillow draws the masks, since the host may lack pycocotools."""

    def masks_of(self, objects, height, width):
        masks = [Image.new("L", self.size[::-1]) for _ in objects]
        for mask, entry in zip(masks, objects, strict=True):
            corners = np.reshape(entry["segmentation"][0], (-1, 2)) * [self.size[1] / width, self.size[0] / height]
            ImageDraw.Draw(mask).polygon(corners.flatten().tolist(), fill=1)
        return torch.from_numpy(np.stack(masks))


class SsdOnResNet50(torch.nn.Module):
    """The maps of Fovea's SSD: ResNet's last three, and three more of 256 channels."""

    out_channels = (512, 1024, 2048, 256, 256, 256)

    def __init__(self):
        super().__init__()
        layers, block = list(torchvision.models.resnet50().children()), torchvision.ops.Conv2dNormActivation
        extra = [torch.nn.Sequential(block(width, 128, 1), block(128, 256, 3, 2)) for width in self.out_channels[2:5]]
        self.stages = torch.nn.ModuleList([torch.nn.Sequential(*layers[:6]), *layers[6:8], *extra])

    def forward(self, features):
        maps = {}
        for level, stage in enumerate(self.stages):
            features = maps[str(level)] = stage(features)
        return maps


def make_detector(case, data):
    if case.network == "ssd":
        anchors = detection.anchor_utils.DefaultBoxGenerator([[2, 3]] * 6)
        model = detection.ssd.SSD(SsdOnResNet50(), anchors, case.size, 1 + OBJECT_CLASSES)
        return model, [model.backbone, model.head]
    backbone = detection.backbone_utils.resnet_fpn_backbone(backbone_name="resnet50", weights=None, trainable_layers=3)
    backbone.body.load_state_dict(torch.load(data / "resnet50.pth"), strict=False)
    model = detection.MaskRCNN(backbone, 1 + OBJECT_CLASSES)
    return model, [model.backbone, model.rpn.head]


def make_peer(case, data):
    """The model, its dataset, its loss of images and targets, and the parts of it that have fixed shapes."""
    if case.network == "classification":
        dataset = Crops(data / "classes", case.size)
        model = torchvision.models.get_model(case.backbone, num_classes=len(dataset.folders))
        return model, dataset, lambda images, labels: torch.nn.functional.cross_entropy(model(images), labels), [model]
    if case.network == "segformer":
        from transformers import SegformerConfig, SegformerForSemanticSegmentation

        model = SegformerForSemanticSegmentation(SegformerConfig(num_labels=PIXEL_CLASSES, **MIT_SHAPES[case.backbone]))
        return model, CamVid(data, case.size), lambda images, masks: model(images, labels=masks).loss, [model]
    model, fixed_parts = make_detector(case, data)
    model.transform = PassThrough()
    dataset = DrawnObjects(data, case.size, with_masks=case.network == "mask_rcnn")
    return model, dataset, lambda images, targets: sum(model(images, targets).values()), fixed_parts


class Peer:
    def __init__(self, host, case):
        self.host, self.case, self.device = host, case, host.device
        self.model, self.dataset, self.loss_of, self.fixed_parts = make_peer(case, host.work / "speed_data")
        self.model.to(self.device, memory_format=torch.channels_last).train()
        learning = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.AdamW(learning, LEARNING_RATE, fused=True)
        statistics = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=self.device)
        self.mean, self.deviation = 255 * statistics.view(2, 3, 1, 1)
        self.resident = self.uploaded(next(endless_batches(self.dataset, case.batch, 0)))
        torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True

    def uploaded(self, batch):
        return tree_map(lambda tensor: tensor.to(self.device, non_blocking=True), batch)

    def step(self, batch):
        images, targets = self.uploaded(batch)
        images = images.contiguous(memory_format=torch.channels_last).float().sub_(self.mean).div_(self.deviation)
        with torch.autocast(self.device, torch.bfloat16, enabled=not self.host.is_rehearsal):
            loss = self.loss_of(images, targets)
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

    def timed(self, batches, untimed_steps):
        def run_steps(count):
            losses = [self.step(next(batches)) for _ in range(count)]
            assert losses[-1].isfinite().item(), "the loss is not finite"  # it also waits for the device

        run_steps(untimed_steps)
        if not self.host.is_rehearsal:
            torch.cuda.reset_peak_memory_stats()
        start, steps = time.monotonic(), 0
        while (seconds := time.monotonic() - start) < seconds_per_timing(self.host):
            run_steps(steps_per_window(self.host))
            steps += steps_per_window(self.host)
        memory = {} if self.host.is_rehearsal else {"peak_gb": torch.cuda.max_memory_allocated() / 1e9}
        return {"images_per_second": steps * self.case.batch / seconds, **memory}

    def ready(self):
        return {}

    def eager(self):
        resident = self.timed(itertools.repeat(self.resident), steps_per_window(self.host))
        # The untimed steps use up what the workers have prefetched, which is two batches each.
        workers = max(len(os.sched_getaffinity(0)) - 1, 1)
        files = self.timed(endless_batches(self.dataset, self.case.batch, workers, self.device), 2 * workers)
        return {"files": files, "resident": resident}

    def compile(self):
        for part in self.fixed_parts:
            part.compile(backend=self.host.options["compiler"])
        # The others may hold the GPU's memory meanwhile, which each library reports in its own way. What is left to
        # compile then waits for this one's own turn, where a real fault shows again.
        with contextlib.suppress(Exception):
            self.step(self.resident)
        return {}

    compiled = eager


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    shared = Host.shared()
    peer = Peer(shared, cases_for(shared)[int(sys.argv[1])])
    for request in sys.stdin:
        answer = getattr(peer, request.strip())()
        torch.cuda.empty_cache()
        print(json.dumps(answer), file=answers, flush=True)
