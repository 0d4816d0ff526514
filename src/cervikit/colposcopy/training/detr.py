"""The paper's segmenter: transformers' DETR on ResNet-50, trained for boxes and then for masks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import DetrConfig, DetrForSegmentation, ResNetBackbone, ResNetConfig

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.training.detr_weights import load_pretrained
from cervikit.colposcopy.training.examples import LabelledPhoto
from cervikit.colposcopy.training.segmenter import random_batch
from cervikit.core.runs.progress import Progress
from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import ParameterGroup, train_steps

_CERVIX = 0  # the only class
_STAGES = ["stage1", "stage2", "stage3", "stage4"]  # of the ResNet; the mask head draws on all four
_LEARNING_RATE = 5e-4
_BACKBONE_RATE = 0.1  # of the learning rate, as in DETR
_WEIGHT_DECAY = 1e-4
# Older releases of transformers would otherwise download a ResNet through timm.
_WITHOUT_TIMM: dict[str, Any] = {"backbone": None, "use_timm_backbone": False, "use_pretrained_backbone": False}


def paper_config(**resnet: object) -> DetrConfig:
    """The paper's transformer, with its losses weighted equally. `resnet` are ResNetConfig's; default: ResNet-50."""
    return DetrConfig(
        backbone_config=ResNetConfig(out_features=_STAGES, **resnet),
        **_WITHOUT_TIMM,
        num_labels=1,
        num_queries=20,
        d_model=128,
        encoder_layers=3,
        decoder_layers=3,
        encoder_ffn_dim=256,
        decoder_ffn_dim=256,
        # The paper has four heads, but the mask head needs the width plus the heads to be a multiple of 8. It takes
        # that number from the encoder, so the decoder can keep the paper's.
        encoder_attention_heads=8,
        decoder_attention_heads=4,
        class_cost=1,
        bbox_cost=1,
        giou_cost=1,
        bbox_loss_coefficient=1,
        giou_loss_coefficient=1,
    )


class Detr(nn.Module):
    def __init__(self, config: DetrConfig, pretrained: Path | None = None) -> None:
        """`pretrained` is a folder with a copy of facebook/detr-resnet-50 or microsoft/resnet-50, for the ResNet."""
        super().__init__()
        self.model = DetrForSegmentation(config)
        resnet = self.resnet
        resnet.requires_grad_(True)
        if pretrained:
            load_pretrained(resnet, pretrained)
            # As in DETR, the first stage stays as it is.
            resnet.embedder.requires_grad_(False)
            resnet.encoder.stages[0].requires_grad_(False)

    @property
    def resnet(self) -> ResNetBackbone:
        """Found by its type, since its place in the model differs between releases of transformers."""
        return next(module for module in self.model.modules() if isinstance(module, ResNetBackbone))

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) to the surest query's logits of background and cervix, (N, 2, H/4, W/4)."""
        found = self.model(images)
        surest = found.logits.softmax(-1)[..., _CERVIX].argmax(1)
        logits = found.pred_masks[torch.arange(len(images)), surest]
        return torch.stack([torch.zeros_like(logits), logits], dim=1)

    def parameter_groups(self) -> list[ParameterGroup]:
        learning = [(name, parameter) for name, parameter in self.named_parameters() if parameter.requires_grad]
        backbone = [parameter for name, parameter in learning if ".backbone." in name]
        rest = [parameter for name, parameter in learning if ".backbone." not in name]
        return [ParameterGroup(backbone, _BACKBONE_RATE), ParameterGroup(rest)]


def labels_of(mask: Tensor) -> dict[str, Tensor]:
    """A mask (H, W) from 0 to 1 as transformers' labels. The box is its centre and size, as shares of the image's."""
    rows, columns = torch.nonzero(mask > 0.5, as_tuple=True)
    boxes = mask.new_zeros((0, 4))
    if len(rows):
        low = torch.stack([columns.min(), rows.min()])
        high = torch.stack([columns.max(), rows.max()]) + 1
        height, width = mask.shape
        boxes = torch.cat([(low + high) / 2, high - low])[None] / mask.new_tensor([width, height, width, height])
    classes = torch.full((len(boxes),), _CERVIX, device=mask.device)
    return {"class_labels": classes, "boxes": boxes, "masks": mask[None][: len(boxes)]}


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
    """Train the network in place: for boxes and then for masks, with `steps` for each.

    The second stage keeps the boxes' losses too, since it is by their boxes that queries are matched to the cervix.
    """

    def loss_of(model: nn.Module, rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        images, masks = random_batch(examples, size, rng, device)
        with fast_precision(device):
            return model(images, labels=[labels_of(mask) for mask in masks]).loss

    stages = {"detection": network.model.detr, "segmentation": network.model}
    for number, (name, model) in enumerate(stages.items()):
        train_steps(
            network,
            partial(loss_of, model),
            checkpoints / f"{name}.safetensors",
            steps=steps,
            learning_rate=_LEARNING_RATE,
            seed=len(stages) * seed + number,
            groups=network.parameter_groups(),
            weight_decay=_WEIGHT_DECAY,
            progress=progress,
        )
