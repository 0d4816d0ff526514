"""The paper's segmenter: a DETR on ResNet-50, trained for boxes and then, in their place, for masks."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import ResNetConfig, ResNetModel

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.training.segmenter import Labelled, batch_of, mask_loss
from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import train_steps
from cervikit.core.training.resnet import convolution, doubled

_WIDTH, _HEADS, _LAYERS, _FEED_FORWARD, _QUERIES = 128, 4, 3, 256, 20
_BATCH = 8
_NO_OBJECT_WEIGHT = 0.1


class Detr(nn.Module):
    def __init__(self, backbone: Path | None = None) -> None:
        """`backbone` is a folder with a pretrained ResNet-50 as transformers saves it."""
        super().__init__()
        pretrained = backbone and ResNetModel.from_pretrained(backbone, local_files_only=True, use_safetensors=True)
        self.backbone = pretrained or ResNetModel(ResNetConfig())
        if pretrained:  # as in DETR, the first stage stays as ImageNet left it
            for part in (self.backbone.embedder, self.backbone.encoder.stages[0]):
                part.requires_grad_(False)
        self.project, self.queries = nn.Conv2d(2048, _WIDTH, 1), nn.Parameter(torch.randn(_QUERIES, _WIDTH))
        encoder = nn.TransformerEncoderLayer(_WIDTH, _HEADS, _FEED_FORWARD, batch_first=True, norm_first=True)
        decoder = nn.TransformerDecoderLayer(_WIDTH, _HEADS, _FEED_FORWARD, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(encoder, _LAYERS, nn.LayerNorm(_WIDTH), enable_nested_tensor=False)
        self.decoder = nn.TransformerDecoder(decoder, _LAYERS, nn.LayerNorm(_WIDTH))
        self.presence = nn.Linear(_WIDTH, 1)
        self.box = nn.Sequential(
            nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 4)
        )
        self.attend = nn.Linear(_WIDTH, _WIDTH)
        self.at32, self.skip16, self.at16 = (
            convolution(_WIDTH + _HEADS, 64),
            nn.Conv2d(1024, 64, 1),
            convolution(64, 32),
        )
        self.skip8, self.at8, self.skip4, self.at4 = (
            nn.Conv2d(512, 32, 1),
            convolution(32, 16),
            nn.Conv2d(256, 16, 1),
            convolution(16, 16),
        )
        self.classify = nn.Conv2d(16, 1, 3, padding=1)

    def detect(self, images: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Each query's embedding and its logit of being the cervix, and the features for `outline`."""
        *skips, deepest = self.backbone(images, output_hidden_states=True).hidden_states[1:]
        projected = self.project(deepest)
        memory = self.encoder(projected.flatten(2).mT + _positions(*projected.shape[2:]).to(projected))
        found = self.decoder(self.queries.expand(len(images), -1, -1), memory)
        return found, self.presence(found)[..., 0], [*skips, memory.mT.reshape(projected.shape)]

    def outline(self, query: Tensor, features: list[Tensor]) -> Tensor:
        """One query's mask logits, (N, H/4, W/4): its attention over the image, refined by a feature pyramid."""
        at4, at8, at16, memory = features
        scores = (self.attend(query)[..., None, None] * memory).unflatten(1, (_HEADS, -1)).mean(2)
        attention = scores.flatten(2).softmax(-1).reshape(scores.shape) * scores[0, 0].numel()
        merged = self.at16(doubled(self.at32(torch.cat([memory, attention], dim=1))) + self.skip16(at16))
        return self.classify(self.at4(doubled(self.at8(doubled(merged) + self.skip8(at8))) + self.skip4(at4)))[:, 0]

    def forward(self, images: Tensor) -> Tensor:
        """Logits of background and cervix, from the surest query."""
        found, presence, features = self.detect(images)
        logits = self.outline(found.gather(1, presence.argmax(1)[:, None, None].expand(-1, 1, _WIDTH))[:, 0], features)
        return torch.stack([torch.zeros_like(logits), logits], dim=1)


def _positions(height: int, width: int) -> Tensor:
    """Sines and cosines of each cell's place, (height × width, _WIDTH)."""
    places = torch.cartesian_prod((torch.arange(height) + 0.5) / height, (torch.arange(width) + 0.5) / width)
    phases = (2 * torch.pi * places[..., None] / 10_000 ** (torch.arange(_WIDTH // 4) / (_WIDTH // 4))).flatten(1)
    return torch.cat([phases.sin(), phases.cos()], dim=1)


def fit_detr(network: Detr, examples: Labelled, size: Size, checkpoints: Path, *, steps: int, seed: int) -> None:
    """`steps` for each stage. With one cervix in a photo, the Hungarian matching is the query of least cost."""

    def boxes_loss(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        images, masks = batch_of(examples, _BATCH, size, rng, device)
        with fast_precision(device):
            found, presence, _ = network.detect(images)
        costs = box_costs(network.box(found.float()).sigmoid(), _boxes(masks)[:, None])
        matched = (costs - presence.float().sigmoid()).argmin(1, keepdim=True)
        return costs.gather(1, matched).mean() + _presence_loss(presence.float(), matched)

    def masks_loss(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        images, masks = batch_of(examples, _BATCH, size, rng, device)
        with fast_precision(device):
            found, presence, features = network.detect(images)
            matched = presence.argmax(1, keepdim=True)
            logits = network.outline(found[torch.arange(_BATCH), matched[:, 0]], features)
        return mask_loss(logits.float(), masks) + _presence_loss(presence.float(), matched)

    trained = [
        (name.startswith("backbone"), value) for name, value in network.named_parameters() if value.requires_grad
    ]
    shares = [
        ([value for inner, value in trained if inner == wanted], share) for wanted, share in ((True, 0.2), (False, 1))
    ]
    for stage, (name, loss_of) in enumerate((("boxes", boxes_loss), ("masks", masks_loss))):
        checkpoint = checkpoints / f"{name}.safetensors"
        train_steps(
            network,
            loss_of,
            checkpoint,
            steps=steps,
            learning_rate=1e-3,
            seed=2 * seed + stage,
            shares=shares,
            weight_decay=1e-4,
        )


def _boxes(masks: Tensor) -> Tensor:
    """Centre x, centre y, width and height, as shares of the image."""
    ends = []
    for present in ((masks > 0.5).any(1).float(), (masks > 0.5).any(2).float()):
        ends.append(torch.stack([present.argmax(1), present.shape[1] - present.flip(1).argmax(1)]) / present.shape[1])
    low, high = torch.stack(ends, dim=-1)
    return torch.cat([(low + high) / 2, high - low], dim=-1)


def box_costs(boxes: Tensor, truth: Tensor) -> Tensor:
    """The L1 distance plus one minus the generalised IoU, weighted equally."""
    (low, high), (true_low, true_high) = (
        (box[..., :2] - box[..., 2:] / 2, box[..., :2] + box[..., 2:] / 2) for box in (boxes, truth)
    )
    shared = (torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp_min(0).prod(-1)
    union = boxes[..., 2:].prod(-1) + truth[..., 2:].prod(-1) - shared
    hull = (torch.maximum(high, true_high) - torch.minimum(low, true_low)).prod(-1)
    return (boxes - truth).abs().sum(-1) + 1 - (shared / union - (hull - union) / hull)


def _presence_loss(presence: Tensor, matched: Tensor) -> Tensor:
    targets = torch.zeros_like(presence).scatter_(1, matched, 1)
    weights = targets.clamp_min(_NO_OBJECT_WEIGHT)
    return functional.binary_cross_entropy_with_logits(presence, targets, weights / weights.mean())
