"""The paper's segmenter: a DETR on ResNet-50, trained for boxes and then, in their place, for masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import ResNetConfig, ResNetModel

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.training.boxes import box_costs, boxes_around
from cervikit.colposcopy.training.examples import LabelledPhoto
from cervikit.colposcopy.training.resnet import doubled
from cervikit.colposcopy.training.segmenter import mask_loss, random_batch
from cervikit.core.runs.progress import Progress
from cervikit.core.training.device import fast_precision
from cervikit.core.training.layers import convolution
from cervikit.core.training.loop import ParameterGroup, train_steps

_WIDTH = 128
_HEADS = 4
_LAYERS = 3
_FEED_FORWARD_WIDTH = 256
_QUERIES = 20
_POSITION_TEMPERATURE = 10_000

_LEARNING_RATE = 1e-3
_BACKBONE_RATE = 0.2  # of the learning rate
_WEIGHT_DECAY = 1e-4
_NO_OBJECT_WEIGHT = 0.1


@dataclass(frozen=True)
class Detection:
    """What the transformer finds, and the image's features. A number in a name is their stride."""

    embeddings: Tensor  # (N, queries, _WIDTH)
    presence: Tensor  # (N, queries): each query's logit of being the cervix
    at4: Tensor
    at8: Tensor
    at16: Tensor
    at32: Tensor  # the encoder's output, (N, _WIDTH, H/32, W/32)

    @property
    def surest(self) -> Tensor:
        """Each image's likeliest query, (N, 1)."""
        return self.presence.argmax(1, keepdim=True)


class Detr(nn.Module):
    def __init__(self, backbone: Path | None = None) -> None:
        """`backbone` is a folder with a pretrained ResNet-50 as transformers saves it."""
        super().__init__()
        self.backbone = _pretrained_resnet(backbone) if backbone else ResNetModel(ResNetConfig())
        self.project = nn.Conv2d(2048, _WIDTH, 1)
        self.queries = nn.Parameter(torch.randn(_QUERIES, _WIDTH))
        encoder = nn.TransformerEncoderLayer(_WIDTH, _HEADS, _FEED_FORWARD_WIDTH, batch_first=True, norm_first=True)
        decoder = nn.TransformerDecoderLayer(_WIDTH, _HEADS, _FEED_FORWARD_WIDTH, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(encoder, _LAYERS, nn.LayerNorm(_WIDTH), enable_nested_tensor=False)
        self.decoder = nn.TransformerDecoder(decoder, _LAYERS, nn.LayerNorm(_WIDTH))
        self.presence = nn.Linear(_WIDTH, 1)
        self.box = nn.Sequential(
            nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 4)
        )
        # The mask head.
        self.attend = nn.Linear(_WIDTH, _WIDTH)
        self.at32 = convolution(_WIDTH + _HEADS, 64)
        self.skip16 = nn.Conv2d(1024, 64, 1)
        self.at16 = convolution(64, 32)
        self.skip8 = nn.Conv2d(512, 32, 1)
        self.at8 = convolution(32, 16)
        self.skip4 = nn.Conv2d(256, 16, 1)
        self.at4 = convolution(16, 16)
        self.classify = nn.Conv2d(16, 1, 3, padding=1)

    def detect(self, images: Tensor) -> Detection:
        _stem, at4, at8, at16, at32 = self.backbone(images, output_hidden_states=True).hidden_states
        projected = self.project(at32)
        height, width = projected.shape[2:]
        tokens = projected.flatten(2).mT + _position_encoding(height, width).to(projected)
        memory = self.encoder(tokens)
        embeddings = self.decoder(self.queries.expand(len(images), -1, -1), memory)
        presence = self.presence(embeddings)[..., 0]
        return Detection(embeddings, presence, at4, at8, at16, memory.mT.reshape(projected.shape))

    def mask_logits(self, detection: Detection) -> Tensor:
        """The surest query's mask, (N, H/4, W/4): its attention over the image, refined by a feature pyramid."""
        query = detection.embeddings.gather(1, detection.surest[..., None].expand(-1, 1, _WIDTH))[:, 0]
        products = self.attend(query)[..., None, None] * detection.at32
        scores = products.unflatten(1, (_HEADS, -1)).mean(2)  # (N, heads, H/32, W/32)
        cells = scores[0, 0].numel()
        attention = scores.flatten(2).softmax(-1).reshape(scores.shape) * cells  # with a mean of 1 at any size
        at32 = self.at32(torch.cat([detection.at32, attention], dim=1))
        at16 = self.at16(doubled(at32) + self.skip16(detection.at16))
        at8 = self.at8(doubled(at16) + self.skip8(detection.at8))
        at4 = self.at4(doubled(at8) + self.skip4(detection.at4))
        return self.classify(at4)[:, 0]

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) to logits of background and cervix, (N, 2, H/4, W/4)."""
        logits = self.mask_logits(self.detect(images))
        return torch.stack([torch.zeros_like(logits), logits], dim=1)

    def parameter_groups(self) -> list[ParameterGroup]:
        backbone = []
        rest = []
        for name, parameter in self.named_parameters():
            if not name.startswith("backbone"):
                rest.append(parameter)
            elif parameter.requires_grad:
                backbone.append(parameter)
        return [ParameterGroup(backbone, _BACKBONE_RATE), ParameterGroup(rest)]


def _pretrained_resnet(folder: Path) -> nn.Module:
    resnet = ResNetModel.from_pretrained(folder, local_files_only=True, use_safetensors=True)
    # As in DETR, the first stage stays as ImageNet left it.
    resnet.embedder.requires_grad_(False)
    resnet.encoder.stages[0].requires_grad_(False)
    return resnet


def _position_encoding(height: int, width: int) -> Tensor:
    """Sines and cosines of each cell's place, (height × width, _WIDTH)."""
    rows = (torch.arange(height) + 0.5) / height
    columns = (torch.arange(width) + 0.5) / width
    places = torch.cartesian_prod(rows, columns)
    count = _WIDTH // 4  # each wavelength gives a sine and a cosine on two axes
    wavelengths = _POSITION_TEMPERATURE ** (torch.arange(count) / count)
    phases = (2 * torch.pi * places[..., None] / wavelengths).flatten(1)
    return torch.cat([phases.sin(), phases.cos()], dim=1)


def box_stage_loss(network: Detr, images: Tensor, masks: Tensor) -> Tensor:
    """With one cervix in a photo, the Hungarian matching is simply the query of least cost."""
    with fast_precision(images.device):
        detection = network.detect(images)
    boxes = network.box(detection.embeddings.float()).sigmoid()
    costs = box_costs(boxes, boxes_around(masks)[:, None])
    presence = detection.presence.float()
    matched = (costs - presence.sigmoid()).argmin(1, keepdim=True)
    return costs.gather(1, matched).mean() + _presence_loss(presence, matched)


def mask_stage_loss(network: Detr, images: Tensor, masks: Tensor) -> Tensor:
    with fast_precision(images.device):
        detection = network.detect(images)
        logits = network.mask_logits(detection)
    return mask_loss(logits.float(), masks) + _presence_loss(detection.presence.float(), detection.surest)


def _presence_loss(presence: Tensor, matched: Tensor) -> Tensor:
    """The `matched` query (N, 1) is the cervix, and the others are no object."""
    targets = torch.zeros_like(presence).scatter_(1, matched, 1)
    weights = targets.clamp_min(_NO_OBJECT_WEIGHT)
    return functional.binary_cross_entropy_with_logits(presence, targets, weights / weights.mean())


def fit_detr(
    network: Detr,
    examples: Sequence[LabelledPhoto],
    size: Size,
    checkpoints: Path,
    *,
    steps: int,
    seed: int,
    progress: Progress = False,
) -> None:
    """Train the network in place: for boxes and then for masks, with `steps` for each."""

    def boxes(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        return box_stage_loss(network, *random_batch(examples, size, rng, device))

    def masks(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        return mask_stage_loss(network, *random_batch(examples, size, rng, device))

    stages = {"boxes": boxes, "masks": masks}
    for number, (name, loss_of) in enumerate(stages.items()):
        train_steps(
            network,
            loss_of,
            checkpoints / f"{name}.safetensors",
            steps=steps,
            learning_rate=_LEARNING_RATE,
            seed=len(stages) * seed + number,
            groups=network.parameter_groups(),
            weight_decay=_WEIGHT_DECAY,
            progress=progress,
        )
