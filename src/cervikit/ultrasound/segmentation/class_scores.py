"""From a network's class probabilities to a mask."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry.classes import BACKGROUND, NAMES

_MIN_WINNING_SCORE = 0.2  # one of five classes that never exceeds a fifth wins nowhere
_MIN_CERVIX_PROBABILITY = 1e-3  # keeps a division finite
_NEGLIGIBLE_SCORE = 0.01


def strongest_class(scores: Array, size: tuple[int, int], *, cervix_first: bool) -> Array:
    """The argmax of (5, h, w) scores, enlarged to `size` first so that edges fall between the network's cells.

    At an os the two lips split their probability and background would win, shortening the canal. With `cervix_first`
    the other classes together are set against the background, and only then against each other.
    """
    background = _background_against_cervix(scores) if cervix_first else scores[BACKGROUND]
    best_score = cv2.resize(background, size)
    mask = np.zeros(best_score.shape, np.uint8)
    for value in range(1, len(NAMES)):
        if scores[value].max() <= _MIN_WINNING_SCORE:
            continue
        score = cv2.resize(scores[value], size)
        is_ahead: Array = cv2.compare(score, best_score, cv2.CMP_GT)  # 0 or 255
        cv2.max(mask, is_ahead & value, dst=mask)  # values rise, so the latest winner is the largest
        cv2.max(best_score, score, dst=best_score)
    return mask


def _background_against_cervix(probabilities: Array) -> Array:
    """A score for the background that beats the strongest other class just where it beats all of them together.

    With b the background's probability and s the strongest other one, b * s / (1 - b) > s is the same as b > 1 - b.
    """
    background = probabilities[BACKGROUND]
    strongest = probabilities[1:].max(axis=0)
    score = background * (strongest / np.maximum(1 - background, _MIN_CERVIX_PROBABILITY))
    return np.where(strongest < _NEGLIGIBLE_SCORE, 1, np.minimum(score, 1))
