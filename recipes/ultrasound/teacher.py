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
from cervikit.ultrasound.training.examples import Example
from cervikit.ultrasound.training.fitting import Batch
from cervikit.ultrasound.training.loss import segmentation_loss
from cervikit.ultrasound.training.pool import Pool

PATCH = 14  # pixels
PATCH_ROWS = 16
SIZE = (24 * PATCH, PATCH_ROWS * PATCH)
FEATURE_LAYERS = (8, 10, 12)
IMAGENET_MEAN = 0.45
IMAGENET_DEVIATION = 0.225
BATCH_SIZE = 8
RANDOM_VIEW_SHARE = 0.75  # of what the head is trained on; the rest is the examples as they are


class Teacher:
    def __init__(self) -> None:
        self.device = best_device()
        self.backbone = AutoModel.from_pretrained("facebook/dinov2-small").to(self.device).eval()
        self.head = nn.Module()

    def fit(self, pool: Pool, *, seed: int, view_count: int = 900, steps: int = 1200) -> None:
        """Features are computed once, for each example as it is and for `view_count` random views."""
        rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        drawn = rng.choice(len(pool.examples), view_count, p=pool.probabilities)
        views = [random_view(pool.examples[index], SIZE, rng, deform=False) for index in drawn]
        views += [plain_view(example) for example in pool.examples]
        probabilities = np.concatenate(
            [np.full(view_count, RANDOM_VIEW_SHARE / view_count), (1 - RANDOM_VIEW_SHARE) * pool.probabilities]
        )
        everything = Batch.of(views, torch.device("cpu"))
        features = torch.cat([self._features(images) for images in everything.echoes.split(BATCH_SIZE)])

        self.head = new_head(channels=features.shape[1]).to(self.device)
        optimiser = torch.optim.AdamW(self.head.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
        for _ in range(steps):
            batch = torch.from_numpy(rng.choice(len(views), BATCH_SIZE, p=probabilities))
            masks = everything.masks[batch].to(self.device)
            labelled = everything.labelled[batch].to(self.device)
            loss = segmentation_loss(self._logits(features[batch]), masks, labelled)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        self.head.eval()

    @torch.no_grad()
    def label(self, pixels: Array) -> Array:
        """A mask for a whole image."""
        area = find_scan_areas(pixels)[0]
        image = torch.from_numpy(normalise(area.resized(SIZE)))
        logits = self._logits(self._features(image[None, None]))
        probabilities = logits.float().softmax(1)[0].cpu().numpy()
        mask = np.zeros(pixels.shape[:2], np.uint8)
        mask[area.box.slices] = strongest_class(probabilities, area.box.size, cervix_first=True)
        return remove_islands(mask)

    def _logits(self, features: Tensor) -> Tensor:
        with fast_precision(self.device):
            return self.head(features.to(self.device).float())

    @torch.no_grad()
    def _features(self, images: Tensor) -> Tensor:
        """From (N, 1, H, W) to (N, channels, patch rows, patch columns), on the CPU and in half the memory."""
        with fast_precision(self.device):
            grey = (images.to(self.device) * 0.85 - IMAGENET_MEAN) / IMAGENET_DEVIATION
            layers = self.backbone(grey.expand(-1, 3, -1, -1), output_hidden_states=True).hidden_states
        without_class_token = [layers[layer][:, 1:].float() for layer in FEATURE_LAYERS]
        patches = torch.cat([self.backbone.layernorm(tokens) for tokens in without_class_token], dim=2)
        return patches.unflatten(1, (PATCH_ROWS, -1)).permute(0, 3, 1, 2).bfloat16().cpu()


def plain_view(example: Example) -> View:
    echoes = normalise(cv2.resize(example.echoes, SIZE, interpolation=cv2.INTER_AREA))
    mask = cv2.resize(example.mask, SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
    return View(echoes, mask, uterus_right=False, labelled=example.labelled)


def new_head(channels: int) -> nn.Module:
    return nn.Sequential(
        nn.Dropout2d(0.15),
        convolution(channels, 96, size=1),
        Residual(96, 96),
        Residual(96, 96, dilation=2),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        convolution(96, 32),
        nn.Conv2d(32, len(NAMES), 1),
    )
