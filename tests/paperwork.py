"""Pictures that archives hold beside the scans, each with a fictional patient's details in it."""

import cv2
import numpy as np

LINES = (
    "ULTRASOUND REQUISITION",
    "Name: QUILLFEATHER, Zebediah",
    "MRN: 77310   DOB: 12/04/1987",
    "Indication: previous preterm birth, G3 P1",
    "Referred by Dr Sample, General Hospital, ward 7",
)


def _noise(rng, shape, grain):
    """(H, W, 1), with a standard deviation of 1 and grains of this many pixels."""
    field = cv2.GaussianBlur(rng.standard_normal(shape[:2], np.float32), (0, 0), grain)
    return (field / field.std())[..., None]


def _written(rng, paper, ink, lines, size=(1024, 768)):
    """A page in the colour `paper`, with this many `lines` of text."""
    width, height = size
    page = np.full((height, width, 3), paper, np.uint8)
    pitch = min(int(0.8 * height / lines), 70)
    font = int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_COMPLEX, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX]))
    scale = min(pitch / 45, rng.uniform(0.6, 1.2))
    stroke = 2 if scale > 0.8 else 1
    repeats = 1 + lines // 15  # small print needs more words to fill a line
    ruled = rng.random() < 0.4
    for line in range(lines):
        text = LINES[(line + 1) % len(LINES)] * repeats
        baseline = height // 8 + pitch * line
        cv2.putText(page, text, (50, baseline), font, scale, ink, stroke, cv2.LINE_AA)
        if ruled:
            cv2.line(page, (30, baseline + 6), (width - 30, baseline + 6), ink)
    return page


def _photographed(rng, page):
    """Askew on a desk, unevenly lit, a little blurred, with the sensor's grain."""
    height, width = page.shape[:2]
    desk = rng.uniform(0, 120) * (1 + 0.2 * _noise(rng, page.shape, rng.uniform(2, 12))) * np.ones(3)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-15, 15), rng.uniform(0.7, 1.15))
    photo = desk.astype(np.float32)
    cv2.warpAffine(page.astype(np.float32), turn, (width, height), photo, borderMode=cv2.BORDER_TRANSPARENT)
    photo *= np.linspace(rng.uniform(0.4, 1), 1, width)[:, None]
    photo *= 1 + rng.uniform(0, 0.1) * cv2.resize(_noise(rng, (24, 32), 2), (width, height))[..., None]
    photo = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.4, 1.5))
    return photo + rng.uniform(1, 10) * _noise(rng, page.shape, rng.uniform(0.5, 1.5))


def _line_count(rng):
    return int(rng.choice([1, 3, 8, 30]))


def scanned_form(rng):
    page = _written(rng, rng.uniform(190, 250), (30, 30, 30), _line_count(rng))
    return page + rng.uniform(2, 8) * _noise(rng, page.shape, 0.9)


def photographed_form(rng):
    return _photographed(rng, _written(rng, rng.uniform(170, 240), (30, 30, 50), _line_count(rng)))


def tinted_paper(rng):
    return _photographed(rng, _written(rng, rng.uniform(140, 250, 3), (20, 20, 60), _line_count(rng)))


def dark_paper(rng):
    return _photographed(rng, _written(rng, rng.uniform(50, 100), (5, 5, 5), _line_count(rng)))


def white_on_black(rng):
    paper = rng.uniform(0, 45)
    ink = int(rng.uniform(130, 255))
    page = _written(rng, paper, (ink, ink, ink), _line_count(rng))
    return _photographed(rng, page) if rng.random() < 0.5 else page


def worksheet(rng):
    """A scanner's page of shaded fields."""
    screen = np.zeros((768, 1024, 3), np.uint8)
    screen[60:720, 40:980] = np.linspace(rng.uniform(10, 60), rng.uniform(30, 120), 940)[:, None]
    for row in range(int(rng.integers(3, 12))):
        top = 90 + 52 * row
        shade = int(rng.choice([15, 90]))
        cv2.rectangle(screen, (200, top), (900, top + 36), (shade, shade, shade), cv2.FILLED)
        cv2.putText(screen, LINES[row % 5], (210, top + 26), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (170,) * 3, 1, cv2.LINE_AA)
    return screen + rng.uniform(0, 4) * _noise(rng, screen.shape, 0.8)


def identity_card(rng):
    card = _written(rng, rng.uniform(150, 230, 3), (20, 20, 20), 3).astype(np.float32)
    y, x = np.indices(card.shape[:2])
    security_pattern = 10 * np.sin(y / 2 + 3 * np.sin(x / 25))
    card += security_pattern[..., None]
    portrait = (140, 110, 90) * (1 + 0.3 * _noise(rng, (370, 300), 14))
    card[330:700, 650:950] = portrait
    return _photographed(rng, card)


KINDS = (scanned_form, photographed_form, tinted_paper, dark_paper, white_on_black, worksheet, identity_card)


def paperwork(kind, seed):
    """As a JPEG would hold it: in colour for an even seed, and grey for an odd one."""
    rng = np.random.default_rng(seed)
    pixels = kind(rng).clip(0, 255).astype(np.uint8)
    factor = rng.choice([0.6, 1, 1.5])
    pixels = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    quality = int(rng.integers(60, 96))
    _, encoded = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, quality))
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE if seed % 2 else cv2.IMREAD_COLOR)
