"""The frozen part of the network: the first blocks of DINOv2, for grey views of one size, as an 8-bit ONNX file."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from cervikit.core.training.export import to_onnx, with_quantised_matrices
from cervikit.ultrasound.segmentation.canal_network import PATCH, PATCH_GRID
from cervikit.ultrasound.segmentation.windows import VIEW_SIZE

PRETRAINED = "facebook/dinov2-small"
FEATURE_BLOCKS = (6, 9)  # later blocks would cost a third more, and place the ora no better
HEADS = 6
FEATURE_STEPS_PER_UNIT = 16  # features are rounded to 8 bits, so that training can store them
IMAGENET_MEAN = 0.45
IMAGENET_DEVIATION = 0.225
BRIGHT_END = 0.85  # where a view's 1 lies on ImageNet's scale


def scaled(layer: nn.Linear, scale: Tensor) -> nn.Linear:
    """A layer whose outputs are these multiples of the given one's."""
    return linear(layer.weight * scale[:, None], layer.bias * scale)


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


class Block(nn.Module):
    """One of DINOv2's blocks, rearranged into four matrix products, since each is quantised on its own."""

    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        attention = block.attention
        projections = [attention.q_proj, attention.k_proj, attention.v_proj]
        self.norm1 = block.norm1
        self.query_key_value = linear(
            torch.cat([layer.weight for layer in projections]), torch.cat([layer.bias for layer in projections])
        )
        self.attended = scaled(attention.o_proj, block.layer_scale1.lambda1)
        self.norm2 = block.norm2
        self.widen = block.mlp.fc1
        self.narrow = scaled(block.mlp.fc2, block.layer_scale2.lambda1)

    def forward(self, tokens: Tensor) -> Tensor:
        """(1, tokens, channels) in and out."""
        stacked = self.query_key_value(self.norm1(tokens)).unflatten(2, (3 * HEADS, -1)).transpose(1, 2)
        query, key, value = stacked.chunk(3, dim=1)
        weights = (query @ key.transpose(2, 3) * query.shape[3] ** -0.5).softmax(3)
        tokens = tokens + self.attended((weights @ value).transpose(1, 2).flatten(2))
        return tokens + self.narrow(functional.gelu(self.widen(self.norm2(tokens))))


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        pretrained = AutoModel.from_pretrained(PRETRAINED)
        embeddings = pretrained.embeddings
        width, height = VIEW_SIZE
        columns, rows = PATCH_GRID
        any_tokens = torch.zeros(1, 1 + rows * columns, pretrained.config.hidden_size)
        self.positions = nn.Parameter(embeddings.interpolate_pos_encoding(any_tokens, height, width))
        self.class_token = embeddings.cls_token
        colour = embeddings.patch_embeddings.projection
        self.embed = nn.Conv2d(1, colour.out_channels, PATCH, stride=PATCH)
        self.embed.load_state_dict({"weight": colour.weight.sum(1, keepdim=True), "bias": colour.bias})
        self.blocks = nn.ModuleList(Block(block) for block in pretrained.encoder.layer[: max(FEATURE_BLOCKS)])

    def forward(self, view: Tensor) -> Tensor:
        """From a (1, 1, H, W) view to its patches' features, (1, patches, channels), in steps that fit 8 bits."""
        grey = (view * BRIGHT_END - IMAGENET_MEAN) / IMAGENET_DEVIATION
        patches = self.embed(grey).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.class_token, patches], dim=1) + self.positions
        features = []
        for number, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if number in FEATURE_BLOCKS:
                features.append(functional.layer_norm(tokens[:, 1:], tokens.shape[2:]))
        return torch.cat(features, dim=2) * FEATURE_STEPS_PER_UNIT


def export_backbone() -> bytes:
    width, height = VIEW_SIZE
    view = np.random.default_rng(0).random((1, 1, height, width), np.float32)
    return with_quantised_matrices(to_onnx(Backbone(), view, batch=1).content)
