"""A slow teacher that spreads a few labels over many frames: frozen DINOv2 features under a small head."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from cervikit.core.arrays import Array
from cervikit.core.training.device import best_device, fast_precision
from cervikit.core.training.resnet import Residual, convolution
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.segmentation.model import strongest_class
from cervikit.ultrasound.segmentation.scan_area import find_scan_areas, normalise
from cervikit.ultrasound.training.augment import View, random_view
from cervikit.ultrasound.training.loss import segmentation_loss
from cervikit.ultrasound.training.student import Pool, stack

_PATCH = 14
_SIZE = (24 * _PATCH, 16 * _PATCH)
_LAYERS = (8, 10, 12)


class Teacher:
    def __init__(self) -> None:
        self.device = best_device()
        self.backbone = AutoModel.from_pretrained("facebook/dinov2-small").to(self.device).eval()
        self.head = nn.Module()

    def fit(self, pool: Pool, *, seed: int, views: int = 900, steps: int = 1200) -> None:
        """Features are computed once, for each example as it is and for `views` random views."""
        rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        shares = np.divide(pool.weights, sum(pool.weights))
        drawn = [
            random_view(pool.examples[index], _SIZE, rng, deform=False)
            for index in rng.choice(len(shares), views, p=shares)
        ]
        for example in pool.examples:
            echoes = normalise(cv2.resize(example.echoes, _SIZE, interpolation=cv2.INTER_AREA))
            drawn.append(
                View(
                    echoes, cv2.resize(example.mask, _SIZE, interpolation=cv2.INTER_NEAREST_EXACT), 0, example.labelled
                )
            )
        chances = np.concatenate([np.full(views, 0.75 / views), 0.25 * shares])
        images, masks, _, labelled = stack(drawn)
        features = torch.cat([self._features(batch) for batch in images.split(8)])
        self.head = nn.Sequential(
            nn.Dropout2d(0.15),
            convolution(features.shape[1], 96, 1),
            Residual(96, 96),
            Residual(96, 96, dilation=2),
            nn.Upsample(scale_factor=2, mode="bilinear"),
            convolution(96, 32),
            nn.Conv2d(32, len(NAMES), 1),
        ).to(self.device)
        optimiser = torch.optim.AdamW(self.head.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
        for _ in range(steps):
            batch = torch.from_numpy(rng.choice(len(chances), 8, p=chances))
            loss = segmentation_loss(
                self._logits(features[batch]), masks[batch].to(self.device), labelled[batch].to(self.device)
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        self.head.eval()

    @torch.no_grad()
    def label(self, pixels: Array) -> Array:
        """A mask for a whole image."""
        area = find_scan_areas(pixels)[0]
        features = self._features(torch.from_numpy(normalise(area.resized(_SIZE)))[None, None])
        probabilities = self._logits(features).float().softmax(1)[0].cpu().numpy()
        mask = np.zeros(pixels.shape[:2], np.uint8)
        mask[area.box.slices] = strongest_class(probabilities, area.box.size, cervix_first=True)
        return remove_islands(mask)

    def _logits(self, features: Tensor) -> Tensor:
        with fast_precision(self.device):
            return self.head(features.to(self.device).float())

    @torch.no_grad()
    def _features(self, images: Tensor) -> Tensor:
        with fast_precision(self.device):
            grey = ((images.to(self.device) * 0.85 - 0.45) / 0.225).expand(-1, 3, -1, -1)
            layers = self.backbone(grey, output_hidden_states=True).hidden_states
        patches = torch.cat([self.backbone.layernorm(layers[layer][:, 1:].float()) for layer in _LAYERS], dim=2)
        return patches.unflatten(1, (_SIZE[1] // _PATCH, -1)).permute(0, 3, 1, 2).bfloat16().cpu()
